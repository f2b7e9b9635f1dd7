package spec

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a number of nodes ("2") or a share of them ("25%").
type Amount string

// Of returns how many of total nodes the amount stands for. A share rounds
// down, and the result is at least 1.
func (a Amount) Of(total int) int {
	digits, share := strings.CutSuffix(string(a), "%")
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 1
	}
	if share {
		n = total * n / 100
	}
	return max(n, 1)
}

// UnmarshalJSON reads a number or a string.
func (a *Amount) UnmarshalJSON(data []byte) error {
	var n json.Number
	if json.Unmarshal(data, &n) == nil && n != "" {
		*a = Amount(n)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}

// parseAmount returns the one spelling of an amount, so that equal ones encode alike.
func parseAmount(text string) (Amount, error) {
	digits, share := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || n < 1 || share && n > 100 {
		return "", fmt.Errorf("%s is not an amount of nodes; write a whole number from 1, or a share from 1%% to 100%%", quote(text))
	}
	if share {
		return Amount(strconv.Itoa(n) + "%"), nil
	}
	return Amount(strconv.Itoa(n)), nil
}
