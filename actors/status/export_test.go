package status

import "slices"

// TurnOwners names the prompts whose work the open turn serves, and those of them that pay for it.
func (h *History) TurnOwners() (served, paying []string) {
	t := h.open()
	for i, w := range t.works {
		for _, prompt := range w.root().prompts {
			served = append(served, prompt.PromptID())
			if i == 0 || slices.Contains(t.steered, w) {
				paying = append(paying, prompt.PromptID())
			}
		}
	}
	return served, paying
}
