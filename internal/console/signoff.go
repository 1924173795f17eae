package console

import "net/http"

func (c *console) signoffRoutes(*http.ServeMux) {}
