package main

type qualifyCommand struct{}
