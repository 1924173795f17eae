package shell

// reader describes a program that only reads, as long as it is given nothing but the listed options.
// The descriptions are of bash's builtins and the GNU programs.
type reader struct {
	// short and long list the options, as for getopt: a colon follows each that must have a value, and
	// two follow a short one that may. An option whose value is a file or a command is never listed.
	short, long string
	operands    operands
	unlisted    unlisted
	deep        string            // the options that make it read whole folders, with spaces between
	pairs       string            // the options that take two values, with their dashes
	noScript    string            // the option with which it takes no script
	inOrder     bool              // some versions take an option after an operand for another operand
	script      func(string) bool // for a program whose first operand or -e is a script: whether that only reads
	accepts     func([]word) bool // a further test of the operands; nil for none
}

// operands is what a program's operands stand for.
type operands int

const (
	files       operands = iota
	filesOrHere          // with none, it reads the working folder
	trees                // files, and all that is below them
	treesOrHere
	text // no file
)

// unlisted is the worst that a program can do with other arguments. That matters for a wildcard or a
// variable, since a file can be called --output=x.
type unlisted int

const (
	mayChange    unlisted = iota // it can write, or run a program
	mayReadOther                 // it can read files that the line does not name
	onlyFormats
)

var checksum = reader{short: "btz", long: "binary tag text zero", unlisted: mayReadOther}

var grep = reader{
	short: "0123456789A:B:C:EFGHILPRTUZabce:hilm:noqrsvwxz",
	long: `after-context: before-context: binary-files: byte-offset color colour context: count exclude: exclude-dir: extended-regexp
		files-with-matches files-without-match fixed-strings ignore-case include: invert-match line-buffered line-number line-regexp
		max-count: no-filename no-messages null only-matching perl-regexp quiet recursive text with-filename word-regexp`,
	deep: "r R recursive", script: anyPattern, unlisted: mayReadOther,
}

// readers leaves out git, which runs the programs that a repository's configuration names, even for git status.
var readers = map[string]reader{
	"awk":      {short: "F:v:", inOrder: true, script: awkOnlyReads, accepts: noNetworkFile},
	"basename": {short: "as:z", operands: text, unlisted: onlyFormats},
	"cat":      {short: "AETbenstuv", long: "number show-all", unlisted: onlyFormats},
	"cksum":    {unlisted: mayReadOther},
	"cmp":      {short: "bi:ln:s", long: "quiet silent verbose", unlisted: onlyFormats},
	"column":   {short: "c:s:tx", unlisted: onlyFormats},
	"comm":     {short: "123", unlisted: onlyFormats},
	"cut":      {short: "b:c:d:f:s", long: "characters: complement delimiter: fields: output-delimiter:", unlisted: onlyFormats},
	"date":     {short: "I::Rd:u", long: "date: iso-8601 rfc-3339: rfc-email utc", operands: text, accepts: onlyDateFormats},
	"df":       {short: "HPTahiklm", long: "human-readable total", unlisted: onlyFormats},
	"diff": {
		short: "BC:NU:W:abciqrsuwx:y", operands: trees,
		long: "brief color exclude: ignore-all-space recursive side-by-side strip-trailing-cr suppress-common-lines unified",
	},
	"dirname": {short: "z", operands: text, unlisted: onlyFormats},
	"du": {
		short: "abcd:hkmsx", long: "all apparent-size exclude: human-readable max-depth: summarize total",
		operands: treesOrHere, unlisted: mayReadOther,
	},
	"egrep": grep,
	"false": {operands: text, unlisted: onlyFormats},
	"fgrep": grep,
	"file":  {short: "Lbhik", long: "brief mime mime-encoding mime-type"},
	"fold":  {short: "bsw:", unlisted: onlyFormats},
	"grep":  grep,
	"head":  {short: "0123456789c:n:qv", long: "bytes: lines: quiet", unlisted: onlyFormats},
	"id":    {short: "Ggnru", operands: text, unlisted: onlyFormats},
	"jq": {
		short: "CMRSacejnrs", long: "compact-output raw-output slurp sort-keys tab", pairs: "--arg --argjson",
		script: jqOnlyReads, unlisted: mayReadOther,
	},
	"ls": {
		short: "1ABCFGHI:LQRSUXabcdfghiklmnopqrstuvx", deep: "R recursive", operands: filesOrHere, unlisted: mayReadOther,
		long: "all almost-all color full-time group-directories-first human-readable ignore: recursive reverse sort: time-style:",
	},
	"md5sum":   checksum,
	"nl":       {short: "b:n:s:v:w:", unlisted: onlyFormats},
	"od":       {short: "A:N:abcdj:ot:vx", unlisted: onlyFormats},
	"paste":    {short: "d:s", unlisted: onlyFormats},
	"pwd":      {short: "LP", operands: text, unlisted: onlyFormats},
	"readlink": {short: "efmn", unlisted: onlyFormats},
	"realpath": {short: "ems", unlisted: onlyFormats},
	"rg": {
		short: "A:B:C:FHILNPSUce:g:ilm:noqst:uvwx", script: anyPattern, operands: treesOrHere, noScript: "files",
		long: `color: count files files-with-matches fixed-strings glob: hidden ignore-case line-number max-count: no-heading no-ignore
			type:`,
	},
	"sed":       {short: "Ee:nr", long: "quiet regexp-extended", script: sedOnlyReads},
	"seq":       {short: "f:s:w", operands: text, unlisted: onlyFormats},
	"sha1sum":   checksum,
	"sha256sum": checksum,
	"sha512sum": checksum,
	"sort":      {short: "MVbcdfghk:nrst:uz", long: "field-separator: human-numeric-sort key: numeric-sort reverse unique version-sort"},
	"stat":      {short: "Lc:ft", long: "dereference format: printf:", unlisted: onlyFormats},
	"tac":       {unlisted: onlyFormats},
	"tail":      {short: "0123456789c:n:qv", long: "bytes: lines: quiet", unlisted: onlyFormats},
	"tr":        {short: "Ccdst", operands: text, unlisted: onlyFormats},
	"true":      {operands: text, unlisted: onlyFormats},
	"type":      {short: "Papt", operands: text, unlisted: onlyFormats},
	"uname":     {short: "amnoprsv", operands: text, unlisted: onlyFormats},
	"uniq":      {short: "Dcdf:is:uw:", long: "count ignore-case repeated unique", inOrder: true, accepts: noOutputOperand},
	"wc":        {short: "Lclmw", long: "bytes chars lines words", unlisted: mayReadOther},
	"which":     {short: "a", operands: text, unlisted: onlyFormats},
	"whoami":    {operands: text, unlisted: onlyFormats},
}
