package gatetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// grownWords go from the most used to the least.
var grownWords = strings.Fields(`the of batch was in and sample for limit result line record temperature within after operator
	review filling specification test cleaning procedure room assay deviation equipment label supplier calibration storage
	found checked above below during release stability impurity vial filter pressure humidity training audit complaint
	excursion sterile granulation tablet coating blister warehouse shipment quarantine retest dissolution particle endotoxin
	autoclave balance chromatogram gasket lyophiliser Prüfung Änderung température échantillon отклонение 逸脱報告 洗浄記録`)

var grownReasons = []string{
	"Checked against the batch record.", "Checked against the batch record.", "The laboratory has confirmed the result.",
	"Agreed with the process owner.", "The attachment supports the change.", "Compared with the approved procedure.",
}

// writer makes up what agents and reviewers write. A few words are in most texts, and most words are in few.
type writer struct {
	random *rand.Rand
	words  *rand.Zipf
}

func newWriter() writer {
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // it has to repeat
	return writer{random, rand.NewZipf(random, 1.3, 2, 200_000)}
}

// note has 4 to 20 words and, one time in four, the number of a lot.
func (w writer) note(lot int) string {
	words := make([]string, 4+w.random.IntN(17))
	for i := range words {
		rank := int(w.words.Uint64())
		words[i] = fmt.Sprintf("part%d", rank)
		if rank < len(grownWords) {
			words[i] = grownWords[rank]
		}
	}
	if w.random.IntN(4) == 0 {
		words = append(words, fmt.Sprintf("LOT-%05d", lot))
	}
	return strings.Join(words, " ")
}

// paragraph has 1 to 20 notes.
func (w writer) paragraph(lot int) string {
	notes := make([]string, 1+w.random.IntN(20))
	for i := range notes {
		notes[i] = w.note(lot)
	}
	return strings.Join(notes, ". ")
}

func (w writer) reason() string { return grownReasons[w.random.IntN(len(grownReasons))] }
