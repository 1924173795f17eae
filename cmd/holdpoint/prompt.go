package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

var stdin = bufio.NewReader(os.Stdin)

func onTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ask returns the next line that is typed, or that standard input holds.
func ask(ctx context.Context, label string) (string, error) {
	answer, err := prompt(ctx, label, !onTerminal(), readLine)
	return strings.TrimSpace(answer), err
}

// askPassword is ask with no echo.
func askPassword(ctx context.Context) (string, error) {
	if !onTerminal() {
		return prompt(ctx, "Password", true, readLine)
	}
	fd := int(os.Stdin.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }() // after Ctrl-C, ReadPassword never gets to it
	return prompt(ctx, "Password", true, func() (string, error) {
		password, err := term.ReadPassword(fd)
		return string(password), err
	})
}

func readLine() (string, error) {
	line, err := stdin.ReadString('\n')
	if line != "" {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}

// prompt shows a label and reads, and gives up on Ctrl-C. unechoed says that Enter will not show.
func prompt(ctx context.Context, label string, unechoed bool, read func() (string, error)) (string, error) {
	fmt.Fprintf(os.Stderr, "%s: ", label)
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		if answer, err := read(); err == nil {
			answers <- answer
		}
	}()
	var answer string
	var answered bool
	select {
	case answer, answered = <-answers:
	case <-ctx.Done():
	}
	if unechoed || !answered {
		fmt.Fprintln(os.Stderr)
	}
	if !answered {
		return "", errors.New("there was no answer, so nothing was done")
	}
	return answer, nil
}
