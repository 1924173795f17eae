// Holdpoint records the tool calls of Claude Managed Agents, answers the paused ones by rule or
// by a person's signature, and keeps evidence that can be verified.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"modernc.org/sqlite"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

type commands struct {
	Demo     demoCommand     `cmd:"" group:"Run" help:"Try Holdpoint on a simulated pilot. It needs no key and no network."`
	Serve    serveCommand    `cmd:"" group:"Run" help:"Watch a workspace, answer its paused calls and serve the console."`
	Sync     syncCommand     `cmd:"" group:"Run" help:"Read and answer once, then exit. For cron."`
	Notify   notifyCommand   `cmd:"" group:"Run" help:"Try the channels that notices go out on."`
	Simulate simulateCommand `cmd:"" group:"Run" help:"Serve a stand-in for the platform."`

	Login      loginCommand      `cmd:"" group:"Review" help:"Sign in to a server from this machine."`
	Logout     logoutCommand     `cmd:"" group:"Review" help:"End that sign-in."`
	Queue      queueCommand      `cmd:"" group:"Review" help:"List the calls that wait for people, most urgent first."`
	Calls      callsCommand      `cmd:"" group:"Review" help:"Search the calls, latest first."`
	Exceptions exceptionsCommand `cmd:"" group:"Review" help:"List the open exceptions, or show one."`
	Approve    approveCommand    `cmd:"" group:"Review" help:"Read a waiting call, and sign its approval."`
	Deny       denyCommand       `cmd:"" group:"Review" help:"Read a waiting call, and sign its denial."`
	Note       noteCommand       `cmd:"" group:"Review" help:"@note"`
	Follow     followCommand     `cmd:"" group:"Review" help:"Print a session's timeline as it grows."`
	Message    messageCommand    `cmd:"" group:"Review" help:"Send a session a message."`
	Interrupt  interruptCommand  `cmd:"" group:"Review" help:"Interrupt a session."`
	Stop       stopCommand       `cmd:"" group:"Review" help:"Emergency stop for everything, a workflow or a session."`
	Release    releaseCommand    `cmd:"" group:"Review" help:"Sign the release of an emergency stop."`

	Init    initCommand    `cmd:"" group:"Rules" help:"Write a starter policy and its tests."`
	Policy  policyCommand  `cmd:"" group:"Rules" help:"Check a policy, or try it on calls."`
	Inspect inspectCommand `cmd:"" group:"Rules" help:"Show what each tool of an agent may do, and find the routes around a policy."`

	Status     statusCommand     `cmd:"" group:"Operate" help:"Say whether Holdpoint is in control, and what waits."`
	Doctor     doctorCommand     `cmd:"" group:"Operate" help:"@doctor"`
	Backup     backupCommand     `cmd:"" group:"Operate" help:"Write a consistent copy of the store, while it is in use."`
	Restore    restoreCommand    `cmd:"" group:"Operate" help:"Verify a backup, and load it into an empty SQLite or PostgreSQL store."`
	Key        keyCommand        `cmd:"" group:"Operate" help:"Show or rotate the key that signs the log."`
	Version    versionCommand    `cmd:"" group:"Operate" help:"Print this build's identity."`
	Completion completionCommand `cmd:"" group:"Operate" help:"Print a script that completes commands in a shell."`

	User  userCommand  `cmd:"" group:"Access" help:"Manage people's accounts."`
	Token tokenCommand `cmd:"" group:"Access" help:"Manage programs' tokens for the API."`

	Import     importCommand     `cmd:"" group:"Evidence" help:"Take saved session histories as evidence."`
	Report     reportCommand     `cmd:"" group:"Evidence" help:"Report a period's coverage, calls, waits and costs."`
	Prices     pricesCommand     `cmd:"" group:"Evidence" help:"List or set the dated prices of the cost sheet."`
	Show       showCommand       `cmd:"" group:"Evidence" help:"Print all that is known of one call, as JSON."`
	Log        logCommand        `cmd:"" group:"Evidence" help:"Print a line of JSON for each entry of the log, for a SIEM."`
	Export     exportCommand     `cmd:"" group:"Evidence" help:"@export"`
	Verify     verifyCommand     `cmd:"" group:"Evidence" help:"Check an inspection pack, or the store's log and indexes."`
	Checkpoint checkpointCommand `cmd:"" group:"Evidence" help:"Print a signed checkpoint, to be held elsewhere."`
	Reindex    reindexCommand    `cmd:"" group:"Evidence" help:"Rebuild the indexes from the log."`
	Qualify    qualifyCommand    `cmd:"" group:"Evidence" help:"Test this build against the simulator or a platform, and report each step."`
}

// The exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a fault in the command line that the parser cannot see.
type usageError struct{ error }

func main() {
	_, _ = sqlite.Fdatasync(true) // as durable, and quicker; it is for a whole process, and not on every system
	parser := newParser()
	args := os.Args[1:]
	switch {
	case len(args) == 0: // the help is then an error
		parser.Stdout = os.Stderr
		parser.Exit = func(int) { os.Exit(exitUsage) }
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args[0] = "version"
	}
	command, err := parser.Parse(args)
	if err != nil {
		exit(usageError{err})
	}
	if namesEmptyURL(command) {
		exit(usageError{errors.New("--url is empty")})
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(secret.Logger(slog.New(slog.NewTextHandler(os.Stderr, nil)))); err != nil {
		exit(err)
	}
}

func newParser() *kong.Kong {
	return kong.Must(&commands{}, kong.Name("holdpoint"),
		kong.Description("Records and gates the tool calls of Claude Managed Agents."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.PostBuild(expandHelp))
}

func exit(err error) {
	say("holdpoint: %v", err)
	if _, usage := errors.AsType[usageError](err); usage {
		say("See holdpoint --help.")
		os.Exit(exitUsage)
	}
	os.Exit(exitFailed)
}
