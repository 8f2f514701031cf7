//! Counters and fingerprints through which processes detect each other's changes.

use anyhow::Result;

#[derive(Clone, Copy, Debug)]
pub enum StateKey {
    /// A random number that distinguishes this database from an earlier one at the same path.
    Identity,
    /// Counts changes to training inputs.
    InputsVersion,
    /// Counts changes to the user's labels.
    LabelsVersion,
    /// The number of files that contain a photo.
    PhotoCount,
    /// The number of queued online files.
    PendingFileCount,
    /// Counts reads of photo files.
    ReadCount,
    /// The fingerprint of `InputsVersion` and the settings at the last training pass.
    TrainedInputsHash,
    /// The time of the last training pass, in Unix seconds.
    TrainedAt,
    /// Counts publications of models.
    ModelsVersion,
    /// Every model has scored the pictures up to this revision.
    Watermark,
    /// `PhotoCount` when the background sample was drawn.
    PhotoCountAtSampling,
    /// The training sample, as a fingerprint.
    TrainingSampleHash,
    /// Whether the last training pass deferred the costly descriptors.
    HasDeferredDescriptors,
    /// `LabelsVersion` at the last training pass.
    TrainedLabelsVersion,
    /// The number of experts that SWLF_FN and SWLF_SFS give every concept.
    ExpertCount,
    /// The descriptors that the work queue was filled for, as a fingerprint.
    QueuedDescriptorsHash,
    /// The unselected costly descriptors and the sample that the queue was filled for, as a fingerprint.
    QueuedTrialsHash,
    /// The annotations when sidecars were last written, as a fingerprint.
    ExportedHash,
    /// The version and settings of the last sidecar export, as a fingerprint.
    ExportOptionsHash,
    /// The built-in vocabulary that `concept` holds, as a fingerprint.
    VocabularyHash,
    /// The database format, for a copy that has lost its header.
    Format,
    /// The latest revision that any picture was given. It never decreases.
    LatestRevision,
    /// The version and settings that files were last read with, as a fingerprint.
    ReaderHash,
    /// The decoding limits that files were last read with, as a fingerprint.
    LimitsHash,
    /// The exclusions that the catalogue was last checked against, as a fingerprint.
    ExclusionsHash,
    /// When the database must be rewritten to erase deleted rows, in Unix seconds, or 0.
    VacuumAt,
    /// When the integrity check last passed, in Unix seconds.
    IntegrityCheckedAt,
    /// Whether concepts or keywords have changed since the hierarchy was computed.
    HasStaleHierarchy,
    /// Counts changes to stacks.
    StacksVersion,
    /// Counts changes to saved searches.
    SavedSearchesVersion,
    /// The embedding that the pictures' fingerprints were computed from, or 0.
    FingerprintDescriptor,
    /// `LatestRevision` when stacks were last checked for new text.
    StackedRevision,
    /// The inputs when people were last updated, as a fingerprint.
    GroupedPeopleHash,
    /// Counts the user's answers about people.
    PeopleVersion,
    /// The descriptor that `face` was copied from, or 0 while none is active.
    FaceDescriptor,
}

impl StateKey {
    /// Stored in the database, so it must not follow a rename of the variant.
    fn as_str(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::InputsVersion => "inputs",
            Self::LabelsVersion => "labels",
            Self::PhotoCount => "photos",
            Self::PendingFileCount => "pending",
            Self::ReadCount => "readings",
            Self::TrainedInputsHash => "learned",
            Self::TrainedAt => "learnedat",
            Self::ModelsVersion => "models",
            Self::Watermark => "watermark",
            Self::PhotoCountAtSampling => "sampledat",
            Self::TrainingSampleHash => "training",
            Self::HasDeferredDescriptors => "deferred",
            Self::TrainedLabelsVersion => "labelslearned",
            Self::ExpertCount => "expertcount",
            Self::QueuedDescriptorsHash => "queued",
            Self::QueuedTrialsHash => "queuedtrials",
            Self::ExportedHash => "exported",
            Self::ExportOptionsHash => "exportoptions",
            Self::VocabularyHash => "vocabulary",
            Self::Format => "format",
            Self::LatestRevision => "revision",
            Self::ReaderHash => "reader",
            Self::LimitsHash => "limits",
            Self::ExclusionsHash => "exclusions",
            Self::VacuumAt => "vacuumat",
            Self::IntegrityCheckedAt => "checkedat",
            Self::HasStaleHierarchy => "stalehierarchy",
            Self::StacksVersion => "stacks",
            Self::SavedSearchesVersion => "searches",
            Self::FingerprintDescriptor => "fingerprints",
            Self::StackedRevision => "stackedrevision",
            Self::GroupedPeopleHash => "groupedpeople",
            Self::PeopleVersion => "people",
            Self::FaceDescriptor => "facedescriptor",
        }
    }
}

define_part! {
    /// Counters and fingerprints.
    state -> State
}

impl State<'_> {
    /// Returns 0 for a key that was never set.
    pub fn get(&self, key: StateKey) -> Result<i64> {
        Ok(self.query_optional("SELECT value FROM state WHERE key = ?", [key.as_str()])?.unwrap_or(0))
    }

    pub fn set(&self, key: StateKey, value: i64) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key.as_str(), value)).map(drop)
    }

    pub fn increment(&self, key: StateKey) -> Result<()> {
        self.write(|| self.set(key, self.get(key)? + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_keys_have_stable_stored_names() {
        for (key, expected) in [
            (StateKey::Identity, "identity"),
            (StateKey::InputsVersion, "inputs"),
            (StateKey::LabelsVersion, "labels"),
            (StateKey::PhotoCount, "photos"),
            (StateKey::PendingFileCount, "pending"),
            (StateKey::ReadCount, "readings"),
            (StateKey::TrainedInputsHash, "learned"),
            (StateKey::TrainedAt, "learnedat"),
            (StateKey::ModelsVersion, "models"),
            (StateKey::Watermark, "watermark"),
            (StateKey::PhotoCountAtSampling, "sampledat"),
            (StateKey::TrainingSampleHash, "training"),
            (StateKey::HasDeferredDescriptors, "deferred"),
            (StateKey::TrainedLabelsVersion, "labelslearned"),
            (StateKey::ExpertCount, "expertcount"),
            (StateKey::QueuedDescriptorsHash, "queued"),
            (StateKey::QueuedTrialsHash, "queuedtrials"),
            (StateKey::ExportedHash, "exported"),
            (StateKey::ExportOptionsHash, "exportoptions"),
            (StateKey::VocabularyHash, "vocabulary"),
            (StateKey::Format, "format"),
            (StateKey::LatestRevision, "revision"),
            (StateKey::ReaderHash, "reader"),
            (StateKey::LimitsHash, "limits"),
            (StateKey::ExclusionsHash, "exclusions"),
            (StateKey::VacuumAt, "vacuumat"),
            (StateKey::IntegrityCheckedAt, "checkedat"),
            (StateKey::HasStaleHierarchy, "stalehierarchy"),
            (StateKey::StacksVersion, "stacks"),
            (StateKey::SavedSearchesVersion, "searches"),
            (StateKey::FingerprintDescriptor, "fingerprints"),
            (StateKey::StackedRevision, "stackedrevision"),
            (StateKey::GroupedPeopleHash, "groupedpeople"),
            (StateKey::PeopleVersion, "people"),
            (StateKey::FaceDescriptor, "facedescriptor"),
        ] {
            assert_eq!(key.as_str(), expected, "{key:?}");
        }
    }
}
