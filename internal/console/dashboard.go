package console

import "net/http"

func (c *console) dashboardRoutes(*http.ServeMux) {}
