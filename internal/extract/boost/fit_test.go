package boost_test

import (
	"math/rand/v2"
	"testing"

	"github.com/chela/chela/internal/extract/boost"
)

func TestFitLearnsAnInteraction(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]boost.Example, 3000)
	for i := range examples {
		row := []float32{random.Float32(), random.Float32(), random.Float32()}
		if examples[i] = (boost.Example{Row: row, Weight: 1}); row[0] > 0.3 != (row[2] > 0.6) {
			examples[i].Label = 1
		}
	}
	forest := boost.Fit(examples[:2000], boost.Settings{Trees: 20, Rate: 0.3, Damping: 1, Rows: 1000, Columns: 1})
	wrong := 0
	for _, unseen := range examples[2000:] {
		if forest.Score(unseen.Row) > 0 != (unseen.Label == 1) {
			wrong++
		}
	}
	if wrong > 30 {
		t.Fatalf("%d of 1000 unseen examples are wrong", wrong)
	}
}
