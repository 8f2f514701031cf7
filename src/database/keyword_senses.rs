//! Decides which of the keywords that share a word name a person or a pet. docs/keywords.md gives the rule.

use super::keywords::KeywordRole;

/// Headings whose entries are people's names.
const PEOPLE_HEADINGS: &str = "people persons person faces names who personen leute menschen gesichter namen personnes \
    gens visages personas gente caras persone volti pessoas rostos mensen personer människor mennesker henkilöt ihmiset \
    osoby ludzie lidé emberek személyek persoane oameni kişiler insanlar люди персоны лица άτομα 人物 人 사람 인물";
/// Headings that hold people's names, but also occasions such as `Family|Christmas`.
const PEOPLE_GROUPS: &str = "family friends relatives kids children colleagues familie freunde verwandte kinder kollegen \
    famille amis enfants collègues familia amigos niños hijos famiglia amici bambini família filhos vrienden kinderen \
    gezin familj vänner venner perhe ystävät rodzina przyjaciele znajomi dzieci rodina přátelé család barátok aile \
    семья друзья дети родственники 家族 友達 友人 家人 朋友 가족 친구";
/// Headings whose entries are pets' names.
const PET_HEADINGS: &str = "pets pet haustiere haustier mascotas huisdieren husdjur kæledyr kjæledyr lemmikit pupile \
    mazlíčci háziállatok питомцы ペット 宠物 寵物 반려동물";
const PET_HEADING_PHRASES: [&str; 8] = [
    "animaux de compagnie",
    "animaux domestiques",
    "animali domestici",
    "animais de estimação",
    "animales domésticos",
    "zwierzęta domowe",
    "evcil hayvanlar",
    "домашние животные",
];
/// Headings that hold pets' names, but also species and breeds.
const PET_GROUPS: &str = "animals dogs dog cats cat horses horse tiere hunde hund katzen katze pferde animaux chiens \
    chats chevaux animales perros gatos caballos animali cani gatti cavalli animais cães cachorros dieren honden katten \
    paarden djur dyr hundar katter eläimet koirat kissat zwierzęta psy koty zvířata животные собаки кошки 動物 动物 犬 狗 猫";

/// What a keyword's word refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sense {
    General,
    Person,
    Pet,
}

impl Sense {
    pub(super) const INDIVIDUALS: [Self; 2] = [Self::Person, Self::Pet];

    /// The text in brackets after the name of a person or pet that shares its word with something else.
    pub(super) fn get_qualifier(self) -> Option<&'static str> {
        match self {
            Self::General => None,
            Self::Person => Some("People"),
            Self::Pet => Some("Pets"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Category {
    sense: Sense,
    has_only_names: bool,
}

fn classify_heading(name: &str) -> Option<Category> {
    let name = name.to_lowercase();
    let is_in = |list: &str| list.split(' ').any(|heading| heading == name);
    let is_pet_heading = is_in(PET_HEADINGS) || PET_HEADING_PHRASES.contains(&name.as_str());
    let (sense, has_only_names) = match () {
        () if is_in(PEOPLE_HEADINGS) => (Sense::Person, true),
        () if is_in(PEOPLE_GROUPS) => (Sense::Person, false),
        () if is_pet_heading => (Sense::Pet, true),
        () if is_in(PET_GROUPS) => (Sense::Pet, false),
        () => return None,
    };
    Some(Category { sense, has_only_names })
}

/// The category of the nearest known heading above the last name of `path`. A heading itself has none.
fn find_category(path: &[String]) -> Option<Category> {
    let (name, headings) = path.split_last()?;
    let categories: Vec<_> = headings.iter().filter_map(|heading| classify_heading(heading)).collect();
    let sense = categories.last().filter(|_| classify_heading(name).is_none())?.sense;
    Some(Category { sense, has_only_names: categories.contains(&Category { sense, has_only_names: true }) })
}

pub(super) fn is_person_name(path: &[String], role: KeywordRole) -> bool {
    role == KeywordRole::Leaf && find_category(path) == Some(Category { sense: Sense::Person, has_only_names: true })
}

/// Returns the sense of each of `keywords`, which share their last name. `None` means that the keyword has no context
/// of its own. `lineage` is the built-in concept of that name and its ancestors, or empty if there is none.
pub(super) fn assign_senses(keywords: &[(&[String], KeywordRole)], lineage: &[String]) -> Vec<Option<Sense>> {
    let is_kind_of = |ancestor: &str| lineage.iter().any(|name| name == ancestor);
    // `Pets|Dog` and `People|Baby` name a kind, and not an individual.
    let is_individual =
        |category: &Category| !is_kind_of(if category.sense == Sense::Person { "person" } else { "animal" });
    let categories: Vec<_> = keywords.iter().map(|(path, _)| find_category(path).filter(is_individual)).collect();
    let is_flower = lineage.iter().skip(1).any(|name| name == "flower");
    let is_name = |category: &Category| {
        let is_evidence = |other: &Category| {
            if other.sense == category.sense { other.has_only_names } else { lineage.is_empty() }
        };
        is_flower || categories.iter().flatten().any(is_evidence)
    };
    let names: Vec<_> = categories.iter().map(|category| Some(category.filter(is_name)?.sense)).collect();
    let assign_region_sense = |name: &str| {
        let is_kind = name.starts_with(char::is_lowercase) || is_kind_of("person") || classify_heading(name).is_some();
        let named_sense = names.iter().flatten().min().copied();
        named_sense.or((!lineage.is_empty()).then_some(Sense::Person)).filter(|_| !is_kind)
    };
    let assign_sense = |(&(path, role), &sense): (&(&[String], KeywordRole), &Option<Sense>)| match (path, role) {
        ([name], KeywordRole::Region) => assign_region_sense(name),
        ([_], _) => None,
        _ => sense.or(Some(Sense::General)),
    };
    keywords.iter().zip(&names).map(assign_sense).collect()
}

#[cfg(test)]
mod tests {
    use super::Sense::{General, Person, Pet};
    use super::*;

    #[test]
    fn sense_depends_on_heading_and_vocabulary() {
        let (rose, dog) = ("rose flower plant", "dog mammal animal");
        for (keywords, lineage, expected) in [
            ("People|Rose Nature|Flowers|Rose Rose", rose, &[Some(Person), Some(General), None][..]),
            (
                "Personen|Familie|Rose Люди|Rose Family|Rose Dogs|Rose",
                rose,
                &[Some(Person), Some(Person), Some(Person), Some(Pet)],
            ),
            ("Pets|Dog Tiere|Dog Family|Dog", dog, &[Some(General); 3]),
            ("Pets|Beagle Animals|Beagle", "beagle dog animal", &[Some(General); 2]),
            ("People|Baby", "baby person", &[Some(General)]),
            ("People|Family Holidays|Family", "", &[Some(General); 2]),
            ("Family|Beach Dogs|Beach", "beach", &[Some(General); 2]),
            ("Family|Max Dogs|Max Family|Pets|Max", "", &[Some(Person), Some(Pet), Some(Pet)]),
            ("Family|Anna School|Anna", "", &[Some(General); 2]),
            ("Places|Paris Travel|Paris Pets|Paris", "", &[Some(General), Some(General), Some(Pet)]),
            ("@Rose @rose", rose, &[Some(Person), None]),
            ("@Rose Pets|Rose", rose, &[Some(Pet); 2]),
            ("@Dog", dog, &[None]),
        ] {
            let parse_keyword = |text: &str| match text.strip_prefix('@') {
                Some(name) => (vec![name.to_owned()], KeywordRole::Region),
                None => (text.split('|').map(String::from).collect(), KeywordRole::Leaf),
            };
            let parsed: Vec<_> = keywords.split(' ').map(parse_keyword).collect();
            let borrowed: Vec<_> = parsed.iter().map(|(path, role)| (&path[..], *role)).collect();
            let lineage: Vec<_> = lineage.split_whitespace().map(String::from).collect();
            assert_eq!(assign_senses(&borrowed, &lineage), expected, "{keywords}");
        }
    }
}
