package gate

// isLimitedElsewhere reports whether user names an account whose grants are all for other workflows
// than the given ones. A name that is no account, such as that of a worker in the same program, has no limit.
func (o op) isLimitedElsewhere(user, workflows string) bool {
	account := o.Service().Accounts[user]
	return account != nil && !account.Reach(o.Now()).Has(workflows)
}
