package console_test

func dashboardRoutes(*site) []route { return nil }
