package system

import "testing"

func TestATokenIsMaskedHoweverItIsEscaped(t *testing.T) {
	token := Token{value: "ab+cdefg/hi=="}
	for _, spelt := range []string{
		`ab+cdefg/hi==`, `ab+cdefg\/hi==`, `ab\u002Bcdefg/hi\u003d\u003d`, `ab\\u002Bcdefg\\\/hi==`,
		`ab%2Bcdefg%2fhi%3D%3D`, `ab&#x2B;cdefg&#47;hi==`,
	} {
		if got := string(token.Mask([]byte(`{"said": "Bearer ` + spelt + `."}`))); got != `{"said": "Bearer ***."}` {
			t.Errorf("%s gives %s", spelt, got)
		}
	}
	if other := `ab-cdefg/hi==`; string(token.Mask([]byte(other))) != other {
		t.Error("other text is masked")
	}
}
