package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Call is an attempt to use a tool.
type Call struct {
	Tool       agentconfig.Tool
	Input      []byte // as received; empty if the event has none
	Permission string // Allow, Ask, Deny, empty if none is shown, or an unknown value
	Evaluation []byte // as received; empty if the event has none
	Setting    string // the evaluation's type: the tool's permission in the configuration
	ReasonCode string
	Unclear    bool // the permission or the evaluation is unknown, or they contradict each other
}

func (e *Event) readCall(kind agentconfig.Kind, f *eventFields) {
	c := &Call{Tool: agentconfig.Tool{Kind: kind, Name: text(f.Name)}, Input: f.Input}
	e.Call = c
	if kind == agentconfig.MCP {
		c.Tool.Server = text(f.Server)
	}
	if c.Tool.Name == "" || (kind == agentconfig.MCP && c.Tool.Server == "") {
		e.unknown("The call does not name its tool.")
	}
	if !absent(f.Evaluation) {
		c.Evaluation = f.Evaluation
	}
	c.Permission = text(f.Permission)
	known := c.Permission == Allow || c.Permission == Ask || c.Permission == Deny || absent(f.Permission)
	if !known {
		if c.Permission == "" {
			c.Permission = excerpt(f.Permission)
		}
		c.Unclear = true
		e.newValue("permission "+c.Permission, "The permission "+excerpt(f.Permission)+" is unknown.")
	}
	if c.Evaluation != nil {
		e.readEvaluation(c)
	}
}

func (e *Event) readEvaluation(c *Call) {
	evaluation := as[struct {
		Type      string `json:"type"`
		Judgement struct {
			Type       string         `json:"type"`
			ReasonCode jsontext.Value `json:"reason_code"`
		} `json:"evaluated_permission"`
	}](c.Evaluation)
	code := evaluation.Judgement.ReasonCode
	c.Setting, c.ReasonCode = evaluation.Type, text(code)

	var implied string
	switch c.Setting {
	case agentconfig.AlwaysAllow:
		implied = Allow
	case agentconfig.AlwaysAsk:
		implied = Ask
	case agentconfig.Auto:
		implied = evaluation.Judgement.Type
	default:
		c.Unclear = true
		e.newValue("evaluation "+c.Setting, "The evaluation "+excerpt(c.Evaluation)+" is of an unknown type.")
		return
	}
	if implied != c.Permission && !c.Unclear {
		c.Unclear = true
		e.unknown("The evaluation " + excerpt(c.Evaluation) + " contradicts the permission.")
	}
	known := absent(code) || c.ReasonCode == "indeterminate" || (c.ReasonCode == "high_risk" && c.Permission == Deny)
	if !known {
		e.newValue("reason code "+excerpt(code)+" for "+c.Permission, "The reason code "+excerpt(code)+" is unknown for this permission.")
	}
}
