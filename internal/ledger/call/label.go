package call

var labels = map[Class]string{
	HumanAllowed:     "Approved by reviewer",
	HumanDenied:      "Denied by reviewer",
	AutoAllowed:      "Allowed by platform",
	ServerDenied:     "Denied by platform",
	MissingTool:      "Missing tool",
	Pending:          "Pending",
	RuleAllowed:      "Allowed by rule",
	RuleDenied:       "Denied by rule",
	SystemDenied:     "Denied by system",
	OutsideAllowed:   "Allowed outside",
	OutsideDenied:    "Denied outside",
	ClosedUnanswered: "Closed unanswered",
	Unknown:          "Unknown",
	Ungated:          "Ungated",
	NoPermission:     "No permission shown",
}

// Label names the class on a page. It is empty for what is no class.
func (c Class) Label() string { return labels[c] }
