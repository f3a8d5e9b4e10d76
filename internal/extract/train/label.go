package main

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chela/chela/internal/extract"
)

// words splits text as WCXB's measure does.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '_' })
}

// wordF1 is WCXB's measure: the F1 of two bags of words.
func wordF1(got, want string) float64 {
	gotWords, wantWords := words(got), words(want)
	if len(gotWords)+len(wantWords) == 0 {
		return 1
	}
	counts, shared := map[string]int{}, 0
	for _, word := range wantWords {
		counts[word]++
	}
	for _, word := range gotWords {
		if counts[word]--; counts[word] >= 0 {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(gotWords)+len(wantWords))
}

// label works out how much of each block is main text.
func (p *page) label() {
	var texts []string
	p.outline, texts = extract.Study(p.source)
	var all []string
	starts := []int{0}
	for _, text := range texts {
		all = append(all, words(text)...)
		starts = append(starts, len(all))
	}
	truth := words(p.Text)
	credit := align(all, truth)
	for i := range texts {
		var sum float32
		for _, each := range credit[starts[i]:starts[i+1]] {
			sum += each
		}
		count := float32(starts[i+1] - starts[i])
		p.labels = append(p.labels, sum/max(count, 1))
		// Pages count alike, so a word of a short page counts for more.
		p.weights = append(p.weights, emphasis(p.Type)*(count+0.5*min(count, 2))/(float32(len(truth))+0.15*float32(len(all))+50))
	}
	p.forgiveAbridgement()
}

// longOmission is how many words of a text's body a truth must skip in a row to count as abridged.
const longOmission = 150

// forgiveAbridgement takes the weight from blocks that a truth leaves out of a text which it only
// gives in part. Learning from those would teach the model to drop the end of long pages.
func (p *page) forgiveAbridgement() {
	if p.Type != "article" && p.Type != "documentation" && p.Type != "forum" {
		return
	}
	// A group of like blocks is the text's body if the truth has much of it.
	inTruth, total := map[int32]float32{}, float32(0)
	for i := range p.labels {
		b := &p.outline.Blocks[i]
		inTruth[b.Group] += p.labels[i] * b.Weight()
		total += p.labels[i] * b.Weight()
	}
	body := func(i int) bool {
		b := &p.outline.Blocks[i]
		return b.Weight() > 15 && inTruth[b.Group] > total/10
	}
	for i := 0; i < len(p.labels); i++ {
		last, missed := i, float32(0)
		for j := i; j < len(p.labels) && (p.labels[j] < 0.8 || p.outline.Blocks[j].Weight() < 8); j++ {
			if body(j) {
				last, missed = j, missed+p.outline.Blocks[j].Weight()
			}
		}
		if missed > longOmission && body(i) {
			clear(p.weights[i : last+1])
			i = last
		}
	}
}

// emphasis makes up for the few pages there are of the kinds that agents read most.
func emphasis(kind string) float32 {
	if kind == "documentation" || kind == "forum" {
		return 2
	}
	return 1
}

// align gives each word of a page its credit as main text. The longest shared runs are matched
// first and each word of the truth is used once, so the second copy of a passage earns nothing.
func align(page, truth []string) []float32 {
	type run struct{ page, truth, length int }
	places := map[[2]string][]int{}
	for j := range len(truth) - 1 {
		if key := [2]string(truth[j:]); len(places[key]) < 30 {
			places[key] = append(places[key], j)
		}
	}
	var runs []run
	for i := range len(page) - 1 {
		for _, j := range places[[2]string(page[i:])] {
			if i == 0 || j == 0 || page[i-1] != truth[j-1] {
				length := 2
				for i+length < len(page) && j+length < len(truth) && page[i+length] == truth[j+length] {
					length++
				}
				runs = append(runs, run{i, j, length})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return b.length - a.length })
	credit, used := make([]float32, len(page)), make([]bool, len(truth))
	for _, r := range runs {
		var free []int
		for k := range r.length {
			if credit[r.page+k] == 0 && !used[r.truth+k] {
				free = append(free, k)
			}
		}
		if len(free) >= min(r.length, 3) {
			for _, k := range free {
				credit[r.page+k], used[r.truth+k] = 1, true
			}
		}
	}
	// A word of the truth that no run explains is shared among its other occurrences.
	wanted, spare := map[string]float32{}, map[string]float32{}
	for j, word := range truth {
		if !used[j] {
			wanted[word]++
		}
	}
	for i, word := range page {
		spare[word] += 1 - credit[i]
	}
	for i, word := range page {
		if credit[i] == 0 {
			credit[i] = min(1, wanted[word]/spare[word])
		}
	}
	return credit
}
