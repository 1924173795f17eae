package main

type pricesCommand struct{}
