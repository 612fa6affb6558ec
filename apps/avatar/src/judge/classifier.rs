//! Kernel ridge regression. Two texts are alike by the cosine of their vectors, and by the rare terms that they share.
//!
//! It is solved from the examples when it is first needed, so it works with any embedding model, or with none.

use std::collections::HashMap;

/// How much shared terms count beside vectors, and how smooth the fit is. Both were chosen by leaving one example out.
const TERMS_WEIGHT: f32 = 0.5;
const RIDGE: f32 = 3.0;

pub(super) struct Sample {
    pub terms: Vec<String>,
    /// Of length 1, or empty.
    pub vector: Vec<f32>,
}

pub(super) struct Classifier {
    vectors: Vec<Vec<f32>>,
    /// The examples that have each term.
    having: HashMap<String, Vec<usize>>,
    /// Of each example's terms, as a vector.
    lengths: Vec<f32>,
    /// For each class, what likeness to each example adds.
    weights: Vec<Vec<f32>>,
}

/// Eight sums at once, which the compiler can put in one register.
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest), mut sums) = (left.as_chunks::<8>(), right.as_chunks::<8>(), [0.0; 8]);
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    sums.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

impl Classifier {
    /// Each example comes with its class, which is below `classes`.
    pub fn train(examples: &[(Sample, usize)], classes: usize) -> Self {
        let vectors = examples.iter().map(|(sample, _)| sample.vector.clone()).collect();
        let mut this = Self { vectors, having: HashMap::new(), lengths: Vec::new(), weights: Vec::new() };
        for (place, (sample, _)) in examples.iter().enumerate() {
            sample.terms.iter().for_each(|term| this.having.entry(term.clone()).or_default().push(place));
        }
        this.lengths = examples.iter().map(|(sample, _)| this.length(&sample.terms)).collect();
        // Cholesky's factor of the matrix of likenesses, a row at a time.
        let mut lower: Vec<Vec<f32>> = Vec::new();
        for (place, (sample, _)) in examples.iter().enumerate() {
            let mut row = this.likeness(sample, place + 1);
            divide(&lower, &mut row[..place]);
            row[place] = (row[place] + RIDGE - dot(&row[..place], &row[..place])).sqrt();
            lower.push(row);
        }
        let solve = |class: usize| {
            let mut weights: Vec<f32> = examples.iter().map(|(_, of)| f32::from(*of == class)).collect();
            divide(&lower, &mut weights);
            for (place, row) in lower.iter().enumerate().rev() {
                weights[place] /= row[place];
                let solved = weights[place];
                weights[..place].iter_mut().zip(row).for_each(|(weight, factor)| *weight -= factor * solved);
            }
            weights
        };
        Self { weights: (0..classes).map(solve).collect(), ..this }
    }

    /// For each class. An example of it would score about 0.3, and of another about 0.
    pub fn scores(&self, sample: &Sample) -> Vec<f32> {
        let likeness = self.likeness(sample, self.vectors.len());
        self.weights.iter().map(|weights| dot(weights, &likeness)).collect()
    }

    /// The square of a term's weight. One that no example has is as rare as can be.
    fn rarity(&self, term: &str) -> f32 {
        (self.vectors.len() as f32 / self.having.get(term).map_or(1, Vec::len) as f32).ln_1p().powi(2)
    }

    fn length(&self, terms: &[String]) -> f32 {
        terms.iter().map(|term| self.rarity(term)).sum::<f32>().sqrt()
    }

    /// To each of the first `count` examples.
    fn likeness(&self, Sample { terms, vector }: &Sample, count: usize) -> Vec<f32> {
        let mut likeness: Vec<f32> = self.vectors[..count].iter().map(|other| dot(vector, other)).collect();
        let length = self.length(terms);
        for term in terms {
            let share = TERMS_WEIGHT * self.rarity(term) / length;
            for &example in self.having.get(term).into_iter().flatten().take_while(|example| **example < count) {
                likeness[example] += share / self.lengths[example];
            }
        }
        likeness
    }
}

/// Solves a lower triangular system in place.
fn divide(lower: &[Vec<f32>], values: &mut [f32]) {
    for (place, row) in lower.iter().enumerate() {
        values[place] = (values[place] - dot(&row[..place], &values[..place])) / row[place];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_solve_the_ridge_system() {
        let example = |number: usize| {
            let vector: Vec<f32> = (0..11).map(|axis| ((number * 7 + axis * axis) as f32).sin() / 3.0).collect();
            (Sample { terms: vec![format!("a{}", number % 4), format!("b{}", number % 5)], vector }, number % 3)
        };
        let examples: Vec<_> = (0..30).map(example).collect();
        let classifier = Classifier::train(&examples, 3);
        for (place, (sample, class)) in examples.iter().enumerate() {
            for (of, score) in classifier.scores(sample).into_iter().enumerate() {
                assert!((score + RIDGE * classifier.weights[of][place] - f32::from(of == *class)).abs() < 1e-4);
            }
        }
    }
}
