package console_test

func signoffRoutes(*site) []route { return nil }
