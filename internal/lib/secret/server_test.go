package secret

import "testing"

func TestMaskServers(t *testing.T) {
	for text, want := range map[string]string{
		"https://qms.example:8443/quality-records/v2beta1/2026-04-01/mcp/": "",
		"https://hub.example/@team/server/mcp":                             "",
		"http://[::1]:80/mcp":                                              "",
		"https://user:hunter2@qms.example/mcp":                             "https://***@qms.example/mcp",
		"https://hunter2@qms.example":                                      "https://***@qms.example",
		"https://user:hun/t@er2@qms.example/mcp":                           "https://***@qms.example/mcp",
		"https://user:hun#ter2@qms.example/mcp":                            "https://***",
		"https://qms.example/mcp?key=hunter2&hunter2&aGk==#hunter2":        "https://qms.example/mcp?key=***&***&***#***",
		"https://qms.example/sk-live-4f9a1c77e2b0/mcp":                     "https://qms.example/***/mcp",
		"https://qms.example/3f2b8c1e-9d4a-4b7f-8e21-6c5d0a9b1f33":         "https://qms.example/***",
		"https://qms.example/token/hunter/mcp;key=hunter":                  "https://qms.example/token/***/***",
		`get "https://qms.example/?k=hunter2": refused`:                    `get "https://qms.example/?k=***": refused`,
	} {
		if want == "" {
			want = text
		}
		if got := MaskServers(text); got != want || MaskServers(got) != got {
			t.Errorf("%s is masked as %s, and then as %s; want %s", text, got, MaskServers(got), want)
		}
	}
}
