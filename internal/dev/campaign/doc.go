// Package campaign has only tests: the fault campaign, which runs real servers on real databases
// through seeded faults, and then compares their evidence with the simulator's truth.
// docs/maintainers/faults.md describes it.
package campaign
