package main

type backupCommand struct{}
