package main

type keyCommand struct{}
