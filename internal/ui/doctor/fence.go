package doctor

import "context"

// fence says what keeps an agent from the DSH home and from Git's hooks on this machine.
func (e *exam) fence(ctx context.Context, sandboxMode string) {
	const inFileTools = "DSH's file tools refuse the DSH home's secrets and Git's own files"
	confinement, err := e.Service.Plugin().Confinement(ctx)
	switch {
	case sandboxMode == "danger-full-access":
		e.found("fence", Warning, "give tasks permissions: workspace-write, or change DSH's default",
			"an agent with full access can read and write all that you can")
	case err != nil:
		e.found("fence", Warning, "mend the sandbox, and run this again", "not checked: %v", err)
	case confinement.Sandbox == "":
		e.found("fence", Warning, "give agents no untrusted text to read",
			"%s, but this sandbox cannot hide them from the shell", inFileTools)
	case confinement.Sandbox == "Landlock":
		e.found("fence", Warning, "install bubblewrap, and restart DSH",
			"%s. Landlock hides the secrets from the shell unless they lie in its workspace or in /tmp, "+
				"but cannot keep it from a checkout's .git", inFileTools)
	case confinement.Layers:
		e.found("fence", OK, "", "%s hides the DSH home's secrets and guards .git; worktrees get overlays", confinement.Sandbox)
	default:
		e.found("fence", OK, "", "%s hides the DSH home's secrets and guards .git; worktrees get copies, for want of overlays",
			confinement.Sandbox)
	}
}
