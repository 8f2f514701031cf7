//! The fitted constants as types. `constants.toml` has their values and meanings.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

const DEFAULT_SOURCE: &str = include_str!("constants.toml");
/// Names a file that replaces `constants.toml`. It exists for `benches/fit.py`.
const OVERRIDE_VARIABLE: &str = "PHOTOGLOSS_CONSTANTS";

/// Each access checks that it is initialised, so inner loops take a reference first.
pub static CONSTANTS: LazyLock<&Constants> =
    LazyLock::new(|| load_constants().unwrap_or_else(|error| panic!("{error}")));

/// Parses the constants on the first call. Entry points call it so that an invalid override is an error, not a panic.
pub fn load_constants() -> Result<&'static Constants> {
    static PARSED: LazyLock<Result<Constants>> = LazyLock::new(|| match std::env::var_os(OVERRIDE_VARIABLE) {
        Some(path) => {
            read_constants(path.as_ref()).with_context(|| format!("reading {OVERRIDE_VARIABLE}={}", path.display()))
        }
        None => parse_constants(DEFAULT_SOURCE),
    });
    PARSED.as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn read_constants(path: &Path) -> Result<Constants> {
    parse_constants(&std::fs::read_to_string(path)?)
}

fn parse_constants(source: &str) -> Result<Constants> {
    toml::from_str(source).map_err(|error| anyhow!("{}", error.message()))
}

macro_rules! define_tables {
    ($($table:ident { $($key:ident: $type:ty,)* })*) => {$(
        #[derive(Debug, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $table {
            $(pub $key: $type,)*
        }
    )*};
}

define_tables! {
    Constants {
        zero_shot: ZeroShotConstants,
        regions: RegionConstants,
        search: SearchConstants,
        stacks: StackConstants,
        people: PeopleConstants,
        video: VideoConstants,
        name: NameConstants,
        person: PersonConstants,
        word_kind: WordKindConstants,
        suggestion: SuggestionConstants,
        validation: ValidationConstants,
        calibration: CalibrationConstants,
        siblings: SiblingConstants,
        cluster: ClusterConstants,
        rejection: RejectionConstants,
        gate: GateConstants,
        weights: WeightsConstants,
        evidence: EvidenceConstants,
        discriminant: DiscriminantConstants,
        costly: CostlyConstants,
        coverage: CoverageConstants,
        linear: LinearConstants,
        svm: SvmConstants,
        blocks: BlocksConstants,
        metadata: MetadataConstants,
    }
    ZeroShotConstants {
        centring: f32,
        photo_temperature: f32,
        region_temperature: f32,
        min_evidence: f32,
        typical_competition_penalty: f32,
        rival_penalty: f32,
        photo_rival_factor: f32,
        photo_rival_penalty: f32,
        object: LogOddsWeights,
        surface: LogOddsWeights,
        scene: LogOddsWeights,
        activity: LogOddsWeights,
        shot: LogOddsWeights,
        document: LogOddsWeights,
        added: LogOddsWeights,
        without_regions: LogOddsWeights,
        added_without_regions: LogOddsWeights,
    }
    LogOddsWeights {
        intercept: f32,
        rarity: f32,
        photo: f32,
        region: f32,
        subtree_region: f32,
        photo_share: f32,
        kind_share: f32,
        region_share: f32,
        minor_rarity: f32,
        runner_up: f32,
    }
    SearchConstants {
        text_centring: f32,
        sentence_length: f32,
        region_slope: f32,
        region_intercept: f32,
        max_region_lead: f32,
        min_log_odds: f32,
        max_log_odds: f32,
        rarity_slope: f32,
        neutral_share: f32,
        min_visible_cosine: f32,
        word: MatchWeights,
        sentence: MatchWeights,
    }
    MatchWeights {
        intercept: f32,
        photo: f32,
        region: f32,
        hubness: f32,
        photo_baseline: f32,
        region_baseline: f32,
        nearest_cosine: f32,
        nearest_rarity: f32,
        nearest_annotation: f32,
    }
    PeopleConstants {
        min_quality: f32,
        pair_cosine: f32,
        limit_cosine: f32,
        max_shared_photos: f32,
        mirror_cosine: f32,
        min_like_cosine: f32,
        rejection_handicap: f32,
        min_keyword_share: f32,
        confidence_slope: f32,
        min_member_confidence: f32,
        min_suggestion_confidence: f32,
    }
    StackConstants {
        max_hash_distance: u32,
        min_copy_cosine: f32,
        min_copy_score: f32,
        min_burst_cosine: f32,
        max_burst_seconds: i64,
        max_retake_seconds: i64,
    }
    RegionConstants {
        box_tolerance: f32,
        area_exponent: f32,
        search_weight: f32,
        word_count: usize,
        word_exponent: i32,
        deviation_weight: f32,
        example_region_count: usize,
        shrinkage: f32,
    }
    NameConstants {
        typical_log_odds: f32,
        log_odds_deviation: f32,
        log_odds_floor: f32,
        min_log_odds: f32,
        min_established_log_odds: f32,
        min_events_to_drop: usize,
        max_unrelated_fit: f32,
        fit_offset: f32,
        fit_range: f32,
        penalty_base: f32,
        penalty_gain: f32,
        penalty_half_rejections: f32,
        min_blank_share: f32,
    }
    PersonConstants {
        min_log_odds: f32,
        min_share: f32,
        min_descriptive_log_odds: f32,
    }
    WordKindConstants {
        shrinkage: f32,
        min_accuracy: f32,
        plain_margin: f32,
        fit_bonus: f32,
        added_bonus: f32,
        code_bonus: f32,
        trip_bonus: f32,
        max_trip_days: i32,
        lowercase_penalty: f32,
        no_people_penalty: f32,
        homonym_margin: f32,
    }
    SuggestionConstants {
        min_score: f32,
        slope: f32,
        min_linear_score: f32,
    }
    ValidationConstants {
        fold_count: usize,
        min_negative_rows: usize,
        min_background_rows: usize,
        min_auc: f32,
        max_p_value: f64,
        variance_inflation: f64,
        max_uncorrected_concepts: usize,
        max_false_concepts: f64,
    }
    CalibrationConstants {
        intercept: f32,
        score_weight: f32,
        separation_weight: f32,
        example_weight: f32,
        isolated_example_weight: f32,
        prevalence_weight: f32,
        sibling_weight: f32,
        isolation_weight: f32,
        lead_weight: f32,
        tightness_weight: f32,
        min_tight_separation: f32,
        prior_example_count: f32,
        prior_deviation_share: f32,
        min_log_prevalence: f32,
        min_log_sibling_share: f32,
        min_isolation: f32,
        max_isolation: f32,
        max_lead: f32,
        mad_scale: f32,
        max_separation: f32,
        median_tolerance_divisor: f32,
        background_half_rejections: f32,
    }
    SiblingConstants {
        min_count: usize,
        min_isolation: f32,
        chance_lead: f32,
        max_lead: f32,
        min_deviation: f32,
        gain: f32,
    }
    ClusterConstants {
        min_weight: f32,
        distance_base: f32,
        distance_overlap: f32,
        max_deviations: f32,
        min_deviation_share: f32,
        mean_log_odds: f32,
    }
    EvidenceConstants {
        min_significant: f32,
        min_strong: f32,
        share_per_lead: f32,
        min_gain: f32,
        min_gain_per_event: f32,
        share_prior_exponent: f32,
        tie_margin: f32,
    }
    DiscriminantConstants {
        shrinkage: f32,
        low_shrinkage: f32,
        max_low_shrinkage_dimension: usize,
        max_separation: f32,
        min_squared_t: f32,
        embedding_shrinkage: f32,
        evidence_margin: f32,
        max_preferred_dimension: usize,
    }
    RejectionConstants {
        twin_min_cosine: f32,
        twin_max_cosine: f32,
        group_min_cosine: f32,
        group_max_cosine: f32,
        group_size: usize,
        score_penalty: f32,
        confidence_decay: f32,
        max_examples: usize,
    }
    GateConstants {
        min_validation_rows: usize,
        extra_share: f32,
        extra_rows: usize,
        margin: f32,
    }
    WeightsConstants {
        tightness_offset: f32,
        tightness_range: f32,
        default_tightness: f32,
        svm_half_evidence: f32,
        svm_event_offset: f32,
        svm_rejection_weight: f32,
        name_decay: f32,
        text_base: f32,
        text_svm: f32,
        text_tightness: f32,
        mean_base: f32,
        mean_tightness: f32,
        mean_svm: f32,
        words_tightness: f32,
        words_name_fit: f32,
        alike_base: f32,
        name_base: f32,
        name_svm: f32,
        name_full_score: f32,
        locality_gain: f32,
        max_region_lead: f32,
        region_text_base: f32,
        region_words_base: f32,
        region_words_tightness: f32,
        region_mean_base: f32,
        region_svm: f32,
        blocks_base: f32,
        blocks_few_shot: f32,
        blocks_svm: f32,
        embedding_svm: f32,
        other_embedding_base: f32,
        classic_few_shot: f32,
        classic_svm: f32,
        classic_min_count: usize,
        classic_min_score: f32,
        classic_min_share: f32,
    }
    CostlyConstants {
        min_events: usize,
        min_marked_blocks: u32,
        min_gain: f32,
        min_gain_per_root_event: f32,
        min_evidence_per_event: f32,
        min_block_gain: f32,
    }
    CoverageConstants {
        min_row_percent: usize,
        min_costly_positive_percent: usize,
        min_replacement_percent: usize,
    }
    LinearConstants {
        shrinkage: f32,
        min_background_rows: usize,
        rocchio_weight: f32,
        rocchio_half_rejections: f32,
        word_exponent: i32,
        alike_min_score: f32,
        alike_text_weight: f32,
    }
    SvmConstants {
        embedding_cost: f32,
        classic_cost: f32,
        max_positive_weight: usize,
        min_deviation: f32,
    }
    BlocksConstants {
        shrinkage: f32,
        max_blocks_per_photo: usize,
        selection_iterations: usize,
        min_relative_similarity: f32,
        radius_share: f32,
        min_positives: usize,
        min_name_fit: f32,
        rows_per_pseudo_example: usize,
        max_pseudo_examples: usize,
    }
    VideoConstants {
        frame_penalty: f32,
    }
    MetadataConstants {
        min_groups: usize,
        min_negative_rows: usize,
    }
}

impl VideoConstants {
    /// Returns what is subtracted from the log-odds of each of `frame_count` frames.
    pub fn compute_penalty(&self, frame_count: u32) -> f32 {
        self.frame_penalty * (frame_count as f32).ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::hashing::compute_fingerprint;

    #[test]
    fn fingerprint_depends_on_values_and_not_on_comments() {
        let hash_source = |source: &str| compute_fingerprint(&parse_constants(source).unwrap());
        let original = hash_source(DEFAULT_SOURCE);
        assert_eq!(hash_source(&format!("# comment\n{DEFAULT_SOURCE}")), original);
        assert_ne!(hash_source(&DEFAULT_SOURCE.replace("\nmin_groups = ", "\nmin_groups = 1")), original);
    }

    #[test]
    fn unknown_key_is_an_error() {
        assert!(
            parse_constants(&format!("{DEFAULT_SOURCE}misspelt = 1")).unwrap_err().to_string().contains("misspelt")
        );
    }
}
