package simulator

import (
	"io"
	"net/http"
)

const maxScenario = 1 << 20

// serveScenario is [Simulator.Play] for another process. Like serveCalls, it is outside the platform's routes.
func (sim *Simulator) serveScenario(w http.ResponseWriter, r *http.Request) {
	if !sim.hasKey(r) {
		writeJSON(w, errWrongKey.status, errWrongKey.body(""))
		return
	}
	sessions, err := sim.playFrom(r.Body)
	if err != nil {
		refused := apiError{status: http.StatusBadRequest, message: err.Error()}
		writeJSON(w, refused.status, refused.body(""))
		return
	}
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	writeJSON(w, http.StatusOK, fields{}.value("session_ids", ids).object())
}

func (sim *Simulator) playFrom(body io.Reader) ([]*Session, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxScenario+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxScenario {
		return nil, invalid("a scenario that is sent holds at most 1 MiB; give a larger one as a file")
	}
	scenario, err := ParseScenario(text)
	if err != nil {
		return nil, err
	}
	return sim.Play(scenario)
}
