package store

import "strings"

// searchDialect is how a database keeps and asks its text index. Both split the terms at spaces, and nowhere else.
type searchDialect struct {
	clearSearch string
	checkSearch string // gives "ok" if the text index agrees with the rows
	tuneSearch  string // lasts for a transaction
	matches     string // a condition, in which ? stands for what spell returns
	countHits   string // for the condition %s; see the method
	countedKey  string // rowid, as the key that sorts a page whose hits have been counted
	nextTerm    string // selects the first term from $1 on; empty if a prefix is quick without
	elements    string // a table of the elements of the JSON array $1, in the column value
	eachNumber  string // selects the integers in that array

	quote, prefix, or, and string
}

const (
	sqliteSearchTable = `CREATE VIRTUAL TABLE search USING fts5(terms, tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0);
		CREATE VIRTUAL TABLE search_terms USING fts5vocab(search, instance);`

	termsVector         = `array_to_tsvector(string_to_array(terms, ' '))`
	postgresSearchTable = `CREATE TABLE search (rowid BIGINT PRIMARY KEY, terms TEXT COLLATE "C" NOT NULL,
			stretch INTEGER GENERATED ALWAYS AS (rowid >> 49) STORED); -- of a day and a half
		CREATE INDEX search_by_term ON search USING gin (` + termsVector + `);`
)

var sqliteSearch = searchDialect{
	clearSearch: `DROP TABLE IF EXISTS search_terms; DROP TABLE IF EXISTS search;` + sqliteSearchTable,
	checkSearch: `SELECT * FROM pragma_integrity_check('search') LIMIT 1`,
	tuneSearch:  `SELECT ''`,
	matches:     `search MATCH ?`,
	// All are one stretch, since it skips hits quickly.
	countHits:  `SELECT count(*), -9223372036854775807, 9223372036854775807 FROM search WHERE %s`,
	countedKey: `rowid`,
	nextTerm:   `SELECT term FROM search_terms WHERE term >= $1 LIMIT 1`,
	elements:   `json_each($1)`,
	eachNumber: `SELECT value FROM json_each($1)`,

	quote: `"`, prefix: `*`, or: ` OR `, and: ` AND `,
}

var postgresSearch = searchDialect{
	clearSearch: `DELETE FROM search;`,
	checkSearch: `SELECT 'ok'`, // it has no such check without an extension
	// Splitting a row's terms is slow. With less memory or by a scan, all of a common word's would be split again.
	tuneSearch: `SELECT set_config('work_mem', '64MB', true) || set_config('jit', 'off', true) ||
		set_config('enable_seqscan', 'off', true) || set_config('plan_cache_mode', 'force_custom_plan', true)`,
	matches:   termsVector + ` @@ CAST(? AS tsquery)`,
	countHits: `SELECT count(*), min(rowid), max(rowid) FROM search WHERE %s GROUP BY stretch ORDER BY stretch DESC`,
	// For a plain rowid, it may walk the whole table in order in the hope of early hits.
	countedKey: `rowid + 0`,
	elements:   `json_array_elements(CAST(CAST($1 AS TEXT) AS json))`,
	eachNumber: `SELECT unnest(CAST(translate($1, '[]', '{}') AS BIGINT[]))`,

	quote: `'`, prefix: `:*`, or: ` | `, and: ` & `,
}

// spell writes a query. No term has a character that either database would read as syntax.
func (d searchDialect) spell(needs []need) string {
	all := make([]string, len(needs))
	for i, n := range needs {
		terms := make([]string, len(n))
		for j, sought := range n {
			terms[j] = d.quote + sought.Term + d.quote
			if sought.Prefix {
				terms[j] += d.prefix
			}
		}
		all[i] = "(" + strings.Join(terms, d.or) + ")"
	}
	return strings.Join(all, d.and)
}
