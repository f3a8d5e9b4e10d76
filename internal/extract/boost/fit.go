package boost

import (
	"math"
	"math/rand/v2"
	"slices"
)

const bins = 64

// Example is one row to learn from. Its Label is from 0 to 1, and it has at most 256 features.
type Example struct {
	Row           []float32
	Label, Weight float32
}

// Settings steer a fit.
type Settings struct {
	Trees int
	// Rate shrinks each tree's step.
	Rate float32
	// Damping is added to each leaf's curvature, in units of weight.
	Damping float32
	// Rows is about how many examples each tree sees, and Columns what share of the features.
	Rows    int
	Columns float32
}

// slope holds the first and second derivatives of the loss.
type slope struct{ g, h float32 }

type drawn struct {
	slope
	example int32
}

type fitter struct {
	Settings
	width int
	// edges are each feature's thresholds, and binned each example's place among them.
	edges  [][]float32
	binned []uint8

	// tree is the one being grown; cuts are its thresholds as bins, and columns its features.
	tree    *Tree
	cuts    [leaves]uint8
	columns []int
}

// Fit grows a forest that minimises the weighted logistic loss. The same input gives the same forest.
func Fit(examples []Example, settings Settings) Forest {
	f := fitter{Settings: settings, width: len(examples[0].Row)}
	f.bin(examples)
	random := rand.New(rand.NewPCG(1, 2))
	forest, scores := make(Forest, settings.Trees), make([]float32, len(examples))
	for t := range forest {
		f.tree, f.columns = &forest[t], random.Perm(f.width)[:max(1, int(f.Columns*float32(f.width)))]
		slices.Sort(f.columns)
		sample := draw(examples, scores, settings.Rows, random)
		f.grow(1, sample, f.histogram(sample))
		for i := range scores {
			row, node := f.binned[i*f.width:], 1
			for range depth {
				right := 0
				if row[f.tree.Feature[node]] > f.cuts[node] {
					right = 1
				}
				node = 2*node + right
			}
			scores[i] += f.tree.Leaf[node-leaves]
		}
	}
	return forest
}

func (f *fitter) bin(examples []Example) {
	f.edges, f.binned = make([][]float32, f.width), make([]uint8, len(examples)*f.width)
	for column := range f.edges {
		var values []float32
		for i := 0; i < len(examples); i += len(examples)/5000 + 1 {
			values = append(values, examples[i].Row[column])
		}
		slices.Sort(values)
		for bin := range bins - 1 {
			f.edges[column] = append(f.edges[column], values[len(values)*bin/(bins-1)])
		}
		f.edges[column] = slices.Compact(f.edges[column])
	}
	for i, example := range examples {
		for column, value := range example.Row {
			bin, _ := slices.BinarySearch(f.edges[column], value)
			f.binned[i*f.width+column] = uint8(bin)
		}
	}
}

// draw favours the examples with most left to teach, and reweights them so that sums stay unbiased.
func draw(examples []Example, scores []float32, count int, random *rand.Rand) (sample []drawn) {
	slopes, total := make([]slope, len(examples)), 0.0
	urge := func(s slope) float32 { return max(s.g, -s.g) + s.h }
	for i := range examples {
		e, p := &examples[i], Sigmoid(scores[i])
		slopes[i] = slope{e.Weight * (p - e.Label), e.Weight * p * (1 - p)}
		total += float64(urge(slopes[i]))
	}
	for i, s := range slopes {
		if chance := min(1, urge(s)*float32(float64(count)/total)); random.Float32() < chance {
			sample = append(sample, drawn{slope{s.g / chance, s.h / chance}, int32(i)})
		}
	}
	return sample
}

func (f *fitter) histogram(sample []drawn) [][bins]slope {
	sums := make([][bins]slope, len(f.columns))
	for _, d := range sample {
		row := f.binned[int(d.example)*f.width:][:f.width]
		for c, column := range f.columns {
			sum := &sums[c][row[column]%bins]
			sum.g, sum.h = sum.g+d.g, sum.h+d.h
		}
	}
	return sums
}

func (f *fitter) grow(node int, sample []drawn, sums [][bins]slope) {
	var all slope
	for _, d := range sample {
		all.g, all.h = all.g+d.g, all.h+d.h
	}
	if node >= leaves {
		f.tree.Leaf[node-leaves] = -f.Rate * all.g / (all.h + f.Damping)
		return
	}
	f.split(node, all, sums)
	left := 0
	for i, d := range sample {
		if f.binned[int(d.example)*f.width+int(f.tree.Feature[node])] <= f.cuts[node] {
			sample[left], sample[i] = d, sample[left]
			left++
		}
	}
	halves, halfSums := [2][]drawn{sample[:left], sample[left:]}, [2][][bins]slope{}
	if 2*node < leaves { // only the smaller half is counted: the other is what remains
		small := min(1, 2*left/(len(sample)+1))
		halfSums[small], halfSums[1-small] = f.histogram(halves[small]), sums
		for c := range sums {
			for bin, part := range &halfSums[small][c] {
				sums[c][bin] = slope{sums[c][bin].g - part.g, sums[c][bin].h - part.h}
			}
		}
	}
	f.grow(2*node, halves[0], halfSums[0])
	f.grow(2*node+1, halves[1], halfSums[1])
}

// split picks a node's best cut. If none gains anything, all go left.
func (f *fitter) split(node int, all slope, sums [][bins]slope) {
	worth := func(s slope) float32 { return s.g * s.g / (s.h + f.Damping) }
	best := worth(all)
	f.cuts[node], f.tree.Threshold[node] = bins, math.MaxFloat32
	for c, column := range f.columns {
		var left slope
		for bin, edge := range f.edges[column] {
			left = slope{left.g + sums[c][bin].g, left.h + sums[c][bin].h}
			right := slope{all.g - left.g, all.h - left.h}
			if gain := worth(left) + worth(right); gain > best && min(left.h, right.h) > f.Damping/4 {
				best, f.tree.Feature[node], f.cuts[node], f.tree.Threshold[node] = gain, uint8(column), uint8(bin), edge
			}
		}
	}
}
