// Package boost fits and evaluates gradient-boosted trees for a yes-or-no question.
package boost

import "math"

const (
	depth  = 6
	leaves = 1 << depth
	// stride is how many trees are walked side by side, so that their loads overlap.
	stride = 4
)

// Tree is a full binary tree. Node 1 is its root, and node n has the children 2n and 2n+1.
type Tree struct {
	Feature   [leaves]uint8
	Threshold [leaves]float32
	Leaf      [leaves]float32
}

// Forest is a sum of trees. Their number is a multiple of four.
type Forest []Tree

func (t *Tree) step(node uint, row []float32) uint {
	var right uint
	if row[t.Feature[node%leaves]] > t.Threshold[node%leaves] {
		right = 1
	}
	return 2*node + right
}

// Score gives the log odds of a yes.
func (f Forest) Score(row []float32) (score float32) {
	for ; len(f) >= stride; f = f[stride:] {
		a, b, c, d := uint(1), uint(1), uint(1), uint(1)
		for range depth {
			a, b, c, d = f[0].step(a, row), f[1].step(b, row), f[2].step(c, row), f[3].step(d, row)
		}
		score += f[0].Leaf[a%leaves] + f[1].Leaf[b%leaves] + f[2].Leaf[c%leaves] + f[3].Leaf[d%leaves]
	}
	return score
}

// Sigmoid turns log odds into a probability.
func Sigmoid(score float32) float32 { return float32(1 / (1 + math.Exp(-float64(score)))) }
