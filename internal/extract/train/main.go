// Train fits the extractor's model and reports its word F1.
//
//	go run ./internal/extract/train CORPUS                                 # fit on four fifths of the sites, score the rest
//	go run ./internal/extract/train -o internal/extract/model.gob CORPUS   # fit on all, and write the model
//
// CORPUS holds pages/ID.html.gz, and truth.jsonl.gz with a line {id, type, url, text} for each page.
// The built-in model was fitted on the development split of WCXB, the Web Content eXtraction Benchmark
// by Murrough Foley (github.com/Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0).
package main

import (
	"bytes"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/chela/chela/internal/extract"
	"github.com/chela/chela/internal/extract/boost"
)

func main() {
	output := flag.String("o", "", "fit on every page and write the model to this file")
	each := flag.Bool("each", false, "print each page's score")
	flag.Parse()
	if err := run(flag.Args(), *output, *each); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(args []string, output string, each bool) error {
	if len(args) != 1 {
		return errors.New("usage: train [-o FILE] [-each] CORPUS")
	}
	pages, err := readCorpus(args[0])
	if err != nil {
		return err
	}
	if output == "" {
		model := fit(those(pages, func(p *page) bool { return !p.heldOut() }))
		report("held out", model, those(pages, (*page).heldOut), each)
		return nil
	}
	model := fit(pages)
	report("seen in training", model, pages, each)
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(model); err != nil {
		return err
	}
	return os.WriteFile(output, encoded.Bytes(), 0o644)
}

func those(pages []*page, wanted func(*page) bool) []*page {
	return slices.DeleteFunc(slices.Clone(pages), func(p *page) bool { return !wanted(p) })
}

// crossFit calls use for each fold of the pages, with the pages outside it.
func crossFit(pages []*page, folds int, use func(others, fold []*page)) {
	for fold := range folds {
		use(those(pages, func(p *page) bool { return p.fold(folds) != fold }), those(pages, func(p *page) bool { return p.fold(folds) == fold }))
	}
}

// fit fits each stage on what the earlier ones make of sites they have not seen, as it will be in use.
func fit(pages []*page) *extract.Model {
	for _, p := range pages {
		p.label()
	}
	pages = those(pages, func(p *page) bool { return len(p.labels) > 0 && p.Text != "" })
	lexicographer := newLexicographer(pages)
	model := &extract.Model{Lexicon: lexicographer.fit(pages)}
	random := rand.New(rand.NewPCG(5, 6))
	crossFit(pages, 6, func(others, fold []*page) {
		lexicon := lexicographer.fit(others)
		for _, p := range fold {
			// The corpus is nearly all English, so some pages stand in for other languages, and for markup without names.
			known := lexicon
			switch random.IntN(14) {
			case 0:
				known.Words = nil
			case 1:
				known.Names, known.PageNames = nil, nil
			}
			p.outline.Describe(&known)
		}
	})

	first := boost.Settings{Trees: 64, Rate: 0.2, Damping: 1, Rows: 15_000, Columns: 0.3}
	model.First = boost.Fit(examples(pages, nil), first)
	chances := map[*page][]float32{}
	crossFit(pages, 3, func(others, fold []*page) {
		forest := boost.Fit(examples(others, nil), first)
		for _, p := range fold {
			chances[p] = p.outline.FirstPass(forest)
		}
	})
	for _, p := range pages {
		p.outline.Review(chances[p])
	}
	model.Second = boost.Fit(examples(pages, chances), boost.Settings{Trees: 160, Rate: 0.05, Damping: 2, Rows: 20_000, Columns: 0.25})
	return model
}

// examples lists the blocks to learn from: given the first pass's chances, those that reach the second.
// Of blocks that weigh little, a few stand for the rest.
func examples(pages []*page, chances map[*page][]float32) (all []boost.Example) {
	const light = 0.008
	random := rand.New(rand.NewPCG(7, 8))
	for _, p := range pages {
		for i, weight := range p.weights {
			if (chances == nil || chances[p][i] >= extract.MinChance) && random.Float32()*light < weight {
				all = append(all, boost.Example{Row: p.outline.Row(i), Label: p.labels[i], Weight: max(weight, light)})
			}
		}
	}
	return all
}

// report scores pages as web_fetch would return them.
func report(title string, model *extract.Model, pages []*page, each bool) {
	sums, counts := map[string]float64{}, map[string]int{}
	for _, p := range pages {
		found := model.HTML(p.source, extract.Options{Text: true})
		if found.Obstacle != "" {
			found.Content = ""
		}
		score := wordF1(found.Content, p.Text)
		if each {
			fmt.Printf("%s %-13s %.3f %6d of %6d bytes %s %s\n", p.ID, p.Type, score, len(found.Content), len(p.Text), p.URL, found.Obstacle)
		}
		for _, key := range []string{"all", p.Type} {
			sums[key] += score
			counts[key]++
		}
	}
	fmt.Println("Word F1 on pages " + title)
	for _, key := range append([]string{"all"}, kinds[:]...) {
		fmt.Printf("%-13s %.4f %5d pages\n", key, sums[key]/float64(max(counts[key], 1)), counts[key])
	}
}
