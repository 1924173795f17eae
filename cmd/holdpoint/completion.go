package main

type completionCommand struct{}
