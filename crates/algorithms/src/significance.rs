//! Combines dependent p-values: Fisher's method with Brown's correction.

/// The relative size of the term at which a series or a continued fraction stops.
const TOLERANCE: f64 = 1e-12;

/// Returns the probability that `count` uniform p-values have a sum of `-ln(p)` of at least `statistic`.
/// `variance_inflation` is the variance of that sum relative to independent p-values; 1 gives Fisher's method.
pub fn combine_p_values(statistic: f64, count: usize, variance_inflation: f64) -> f64 {
    compute_gamma_tail(count as f64 / variance_inflation, statistic / variance_inflation)
}

/// The regularised upper incomplete gamma function Q(`shape`, `x`).
fn compute_gamma_tail(shape: f64, x: f64) -> f64 {
    if !(shape > 0.0 && x > 0.0) {
        return 1.0;
    }
    let factor = (shape * x.ln() - x - compute_log_gamma(shape)).exp();
    if x < shape + 1.0 {
        let (mut term, mut sum, mut divisor) = (shape.recip(), 0.0, shape);
        while term > TOLERANCE * sum {
            sum += term;
            divisor += 1.0;
            term *= x / divisor;
        }
        return 1.0 - factor * sum;
    }
    // Legendre's continued fraction, by Lentz's method.
    let mut denominator = x + 1.0 - shape;
    let (mut upper_ratio, mut lower_ratio) = (f64::INFINITY, denominator.recip());
    let mut fraction = lower_ratio;
    for index in (1..10_000).map(f64::from) {
        let numerator = index * (shape - index);
        denominator += 2.0;
        lower_ratio = (denominator + numerator * lower_ratio).recip();
        upper_ratio = denominator + numerator / upper_ratio;
        fraction *= upper_ratio * lower_ratio;
        if (upper_ratio * lower_ratio - 1.0).abs() < TOLERANCE {
            break;
        }
    }
    factor * fraction
}

/// Stirling's series, at an argument that the recurrence has raised by 10.
fn compute_log_gamma(x: f64) -> f64 {
    let shifted = x + 10.0;
    let correction = 1.0 / (12.0 * shifted) - 1.0 / (360.0 * shifted.powi(3)) + 1.0 / (1260.0 * shifted.powi(5));
    let log_product: f64 = (0..10).map(|offset| (x + f64::from(offset)).ln()).sum();
    (shifted - 0.5) * shifted.ln() - shifted + std::f64::consts::TAU.ln() / 2.0 + correction - log_product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gamma_tail_matches_scipy() {
        // From `scipy.special.gammaincc`.
        for (shape, x, expected) in [
            (0.5, 0.1, 6.547208460e-01),
            (1.08, 4.0, 2.167966557e-02),
            (2.16, 1.5, 6.066181647e-01),
            (2.16, 17.8, 5.186128940e-07),
            (5.4, 60.0, 1.410439011e-20),
            (270.0, 265.0, 6.125111157e-01),
            (270.0, 340.0, 3.762074127e-05),
        ] {
            let actual = compute_gamma_tail(shape, x);
            assert!((actual / expected - 1.0).abs() < 1e-7, "Q({shape}, {x}) is {actual}; expected {expected}");
        }
    }

    #[test]
    fn identical_p_values_count_once() {
        let p_value: f64 = 0.003;
        assert!((combine_p_values(-4.0 * p_value.ln(), 4, 4.0) / p_value - 1.0).abs() < 1e-7);
        assert_eq!(combine_p_values(0.0, 0, 1.0), 1.0);
    }
}
