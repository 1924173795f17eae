package store

import (
	"regexp"
	"slices"
	"testing"
)

func TestEveryIndexOfSessionsKeepsToAReach(t *testing.T) {
	reached := []string{"service", "revision", "unindexed"} // which hold nothing of a session
	reached = append(reached, "search", "search_terms")     // see needsOf
	for _, table := range reachedTables {
		reached = append(reached, table.name)
	}
	for _, match := range regexp.MustCompile(`CREATE (?:VIRTUAL )?TABLE (\w+)`).FindAllStringSubmatch(sqlite.indexes+indexes, -1) {
		if !slices.Contains(reached, match[1]) {
			t.Errorf("reachedTables lacks %s, so a reader who is limited to one workflow could see all of it", match[1])
		}
	}
}
