package dossier

// Mask masks the credentials in all that the dossier holds as received. Of has done so already.
func (d *Dossier) Mask() {
	d.wholeInput, d.forSigner = d.Input, false
	d.Event, d.Input, d.Evaluation.Raw = d.Event.Mask(), d.Input.Mask(), d.Evaluation.Raw.Mask()
	if d.Output != nil {
		*d.Output = d.Output.Mask()
	}
	if d.Report != nil {
		d.Report.Result = d.Report.Result.Mask()
	}
	maskBodies(d.Entries)
}

// ShowToSigner puts the input back as it was received, for someone who can decide the call now.
// Nobody may sign what they cannot read. All else stays masked.
func (d *Dossier) ShowToSigner() { d.Input, d.forSigner = d.wholeInput, true }

// UnmaskedMembers keeps a signer's input whole in JSON.
func (d *Dossier) UnmaskedMembers() []string {
	if d == nil || !d.forSigner {
		return nil
	}
	return []string{"input"}
}
