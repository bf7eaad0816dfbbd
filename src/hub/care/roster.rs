//! Patients as people write them down: in the hub's form, or as lines of a spreadsheet.

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Deserialize;

use super::{Refused, refuse};
use crate::config::Name;
use crate::hub::store::{Details, Stay, Store};
use crate::text::{self, Table, TableRow};
use crate::wire::UnitName;

const LONGEST_TEXT: usize = 100;
const OLDEST_YEARS: i16 = 125;
const MOST_LINES: usize = 2000;

/// Each prints as the name of the form's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    Number,
    Name,
    Forename,
    Surname,
    Born,
    Height,
    Ward,
    Unit,
    Bed,
}

/// What is left of a heading or a name, however it was spaced, cased or punctuated.
fn letters(text: &str) -> String {
    text::folded(text).matches(char::is_alphabetic).collect()
}

impl Column {
    fn headed(heading: &str) -> Option<Self> {
        // As in "Born (dd/mm/yyyy)". Other remarks may change a column's meaning.
        let is_format = |remark: &str| letters(remark).chars().all(|it| "dmy".contains(it));
        let remark = heading.split_once('(').filter(|(_, remark)| is_format(remark));
        Some(match letters(remark.map_or(heading, |(title, _)| title)).as_str() {
            "hospitalnumber" | "hospitalno" | "hospitalid" | "patientnumber" | "patientid"
            | "mrn" | "number" => Self::Number,
            "name" | "patientname" | "fullname" | "patient" => Self::Name,
            "forename" | "forenames" | "firstname" | "givenname" => Self::Forename,
            "surname" | "lastname" | "familyname" => Self::Surname,
            "dateofbirth" | "dob" | "born" | "birthdate" | "birthday" => Self::Born,
            "height" | "heightcm" | "heightm" | "heightincm" | "heightinm" => Self::Height,
            "ward" | "wardname" => Self::Ward,
            "unit" => Self::Unit,
            "bed" | "bedzone" | "bedno" | "bednumber" => Self::Bed,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    #[default]
    #[serde(rename = "")]
    Unknown,
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub details: Details,
    /// The unit, and its bed zone or nothing.
    pub bed: Option<(UnitName, String)>,
}

pub struct Line {
    number: usize,
    entry: Entry,
    /// Given without a unit, as in most hospitals' lists. It can tell only that somebody has moved.
    bare_bed: String,
}

impl Entry {
    /// `cell` is empty for a column that is not there.
    pub fn read<'a>(
        cell: impl Fn(Column) -> &'a str,
        order: DateOrder,
        today: Date,
    ) -> Result<Self> {
        let text = |column| {
            let text = text::tidied(cell(column));
            if text.chars().count() > LONGEST_TEXT || text.contains(char::is_control) {
                refuse!(
                    "The {column} is over {LONGEST_TEXT} characters long, or has control codes in it."
                );
            }
            if is_spreadsheet_error(&text) {
                refuse!(
                    "The {column} is {text}, which is a spreadsheet's error. Correct the cell."
                );
            }
            anyhow::Ok(text)
        };
        let number = hospital_number(&text(Column::Number)?)?;
        let name = full_name(text(Column::Name)?, text(Column::Forename)?, text(Column::Surname)?);
        if number.is_empty() || name.is_empty() {
            refuse!("A patient needs a hospital number and a name.");
        }
        let filled = |column| text(column).map(|it| Some(it).filter(|it| !it.is_empty()));
        let born = filled(Column::Born)?.map(|it| birth(&it, order, today)).transpose()?;
        let height_m = filled(Column::Height)?.map(|it| height_m(&it, born, today)).transpose()?;
        let bed = match (filled(Column::Unit)?, text(Column::Bed)?) {
            (None, bed) if bed.is_empty() => None,
            (None, bed) => refuse!(
                "Bed {bed} needs the unit that sees it. Give the unit, or leave the bed out."
            ),
            (Some(unit), bed) => match (unit.parse(), bed.parse::<Name>()) {
                (Err(_), _) => refuse!("“{unit}” is no unit's name. Give it as SITE/DEVICE."),
                (_, Err(_)) if !bed.is_empty() => {
                    refuse!("“{bed}” is no bed zone. Give its name in the unit's camera file.")
                }
                (Ok(unit), _) => Some((unit, bed)),
            },
        };
        Ok(Self {
            details: Details { number, name, born, height_m, ward: text(Column::Ward)? },
            bed,
        })
    }
}

/// As in `#REF!`, `#N/A`, or the `####` of a narrow column.
fn is_spreadsheet_error(text: &str) -> bool {
    text.starts_with('#') && (text.ends_with(['!', '?', '#']) || matches!(text, "#N/A" | "#NV"))
}

fn hospital_number(text: &str) -> Result<String> {
    // An apostrophe tells a spreadsheet to keep the zeros, and some exports leave it in.
    let number = text::plain(text).trim_start_matches(['\'', '’', ' ']).to_owned();
    let decimal = number.to_lowercase().replace(',', ".");
    let is_reformatted = decimal.contains("e+")
        || decimal.contains('.') && decimal.contains('e')
        || [".0", ".00"].iter().any(|end| decimal.ends_with(end))
        || number.contains(',');
    if is_reformatted && decimal.replace('.', "").parse::<f64>().is_ok() {
        refuse!(
            "The spreadsheet has changed the hospital number to {number}. Format its column as text."
        );
    }
    Ok(number)
}

/// Beside a surname, "Name" may be the first name; beside a first name, it may be the surname.
fn full_name(name: String, forename: String, surname: String) -> String {
    let is_in_name = |part: &str| {
        let words = |text: &str| text.split([' ', ',']).map(letters).collect::<Vec<_>>();
        words(part).iter().all(|word| word.is_empty() || words(&name).contains(word))
    };
    let has_both = !forename.is_empty() && !surname.is_empty();
    let parts = match name.is_empty() {
        false if has_both || is_in_name(&forename) && is_in_name(&surname) => return name,
        _ => [forename, name, surname],
    };
    text::tidied(&parts.join(" "))
}

/// Without the midnight that spreadsheets like to add. Another hour is kept, and so refused: a time
/// zone has moved it there, perhaps from the next day.
fn date_parts(text: &str) -> Vec<&str> {
    let before_time = text.split_once(':').and_then(|(before, _)| before.rsplit_once([' ', 'T']));
    let is_morning = text.to_lowercase().trim_end_matches(['.', 'm']).ends_with('a');
    let midnight = before_time
        .filter(|(_, hour)| matches!((*hour, is_morning), ("0" | "00", _) | ("12", true)));
    let date = midnight.map_or(text, |(date, _)| date);
    date.split(['/', '-', '.', ',', ' ']).filter(|part| !part.is_empty()).collect()
}

/// The first two of three numbers that end in the year.
fn day_and_month(text: &str) -> Option<[i8; 2]> {
    let [first, second, _] = date_parts(text)[..] else { return None };
    Some([first.parse().ok()?, second.parse().ok()?])
}

fn birth(text: &str, order: DateOrder, today: Date) -> Result<Date> {
    let numeric = match (day_and_month(text), order) {
        (Some([first, second]), DateOrder::Unknown)
            if first != second && first.max(second) <= 12 =>
        {
            refuse!(
                "The date {text} can be read in two ways. Say whether the day or the month comes first."
            )
        }
        (_, DateOrder::MonthFirst) => "%m %d %Y",
        _ => "%d %m %Y",
    };
    // Digits that run together could be cut in several ways.
    let words =
        Some(date_parts(text)).filter(|parts| parts.len() == 3).unwrap_or_default().join(" ");
    let formats = [numeric, "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];
    let dates = formats.iter().filter_map(|format| Date::strptime(format, &words).ok());
    match dates
        .into_iter()
        .find(|date| *date <= today && today.year() - date.year() <= OLDEST_YEARS)
    {
        Some(date) => Ok(date),
        None => refuse!(
            "“{text}” is no date of birth. Write it as 1950-04-23, with all four digits of the year."
        ),
    }
}

fn height_m(text: &str, born: Option<Date>, today: Date) -> Result<f64> {
    match text::height_m(text, born.map(|born| today.year() - born.year())) {
        Some(height_m) => Ok(height_m),
        None => refuse!(
            "“{text}” is no height for this patient. Give centimetres, such as 168, and a small child's date of birth."
        ),
    }
}

fn on_line<T>(line: usize, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| match error.downcast() {
        Ok(Refused(why)) => Refused(format!("Nothing was imported. Line {line}: {why}")).into(),
        Err(error) => error,
    })
}

pub fn read(file: &[u8], order: DateOrder, today: Date) -> Result<Vec<Line>> {
    let are_headings = |row: &[String]| {
        let has = |column| row.iter().any(|heading| Column::headed(heading) == Some(column));
        has(Column::Number) && (has(Column::Name) || has(Column::Surname))
    };
    let refused = |cause: &dyn Display| Refused(format!("Nothing was imported, since {cause}."));
    let text = text::decode(file).map_err(|cause| refused(&cause))?;
    let Some(Table { headings, rows }) =
        Table::find(&text, are_headings).map_err(|cause| refused(&cause))?
    else {
        refuse!(
            "No line has the headings “Hospital number” and “Name”. Put them above their columns."
        );
    };
    if !(1..=MOST_LINES).contains(&rows.len()) {
        refuse!("A file holds from 1 to {MOST_LINES} patients, and this one has {}.", rows.len());
    }
    let places = places(&headings)?;
    let born = |row: &TableRow| day_and_month(&text::tidied(row.cell(*places.get(&Column::Born)?)));
    let dates: Vec<_> = rows.iter().filter_map(born).collect();
    let has_day_at = |place: usize| dates.iter().any(|date| date[place] > 12);
    let order = match (order, has_day_at(0), has_day_at(1)) {
        (DateOrder::Unknown, true, false) => DateOrder::DayFirst,
        (DateOrder::Unknown, false, true) => DateOrder::MonthFirst,
        _ => order,
    };
    let mut lines_by_number = HashMap::new();
    let mut entry = |row: &TableRow| {
        let cell = |column| places.get(&column).map_or("", |&place| row.cell(place));
        let has_unit = !cell(Column::Unit).is_empty();
        let bare_bed = if has_unit { String::new() } else { text::tidied(cell(Column::Bed)) };
        let used = |column| if column != Column::Bed || has_unit { cell(column) } else { "" };
        let entry = Entry::read(used, order, today)?;
        let number = &entry.details.number;
        if !number.contains(char::is_numeric) {
            refuse!(
                "“{number}” has no digit, so it is no hospital number. Give one, or remove the line."
            );
        }
        if let Some(first) = lines_by_number.insert(number.to_lowercase(), row.line) {
            refuse!("The hospital number {number} is on line {first} too.");
        }
        Ok(Line { number: row.line, entry, bare_bed })
    };
    rows.iter().map(|row| on_line(row.line, entry(row))).collect()
}

fn places(headings: &[String]) -> Result<HashMap<Column, usize>> {
    let mut places = HashMap::new();
    for (place, heading) in headings.iter().enumerate() {
        if let Some(other) = Column::headed(heading).and_then(|it| places.insert(it, place)) {
            refuse!("The columns “{}” and “{heading}” say the same. Remove one.", headings[other]);
        }
    }
    // Passing over one of these would leave every patient without it.
    for (column, words, remedy) in [
        (
            Column::Height,
            &["height", "stature"][..],
            "be in centimetres or metres, and headed “Height”",
        ),
        (
            Column::Born,
            &["birth", "dob"],
            "be headed “Date of birth”, or be removed if it is not that",
        ),
    ] {
        let is_like = |heading: &&String| words.iter().any(|word| letters(heading).contains(word));
        if let Some(heading) =
            headings.iter().find(is_like).filter(|_| !places.contains_key(&column))
        {
            refuse!("The column “{heading}” must {remedy}.");
        }
    }
    Ok(places)
}

/// Adds the new patients and brings the known ones up to date; an empty cell changes nothing.
/// Gives each one's id, and whether they are new.
pub fn admit(store: &Store, mut lines: Vec<Line>, now: Timestamp) -> Result<Vec<(i64, bool)>> {
    store.atomically(|| {
        let mut admitted = Vec::new();
        // "elm" and "Elm" would be two wards, each with half of the patients.
        let mut wards: HashMap<_, _> =
            store.wards()?.into_iter().map(|ward| (text::folded(&ward), ward)).collect();
        for line in &mut lines {
            let ward = &mut line.entry.details.ward;
            *ward = wards.entry(text::folded(ward)).or_insert_with(|| ward.clone()).clone();
            admitted.push(on_line(line.number, save(store, line, now))?);
        }
        // Only now, so that patients can change beds with one another.
        for (Line { number, entry, .. }, &(id, _)) in lines.into_iter().zip(&admitted) {
            if let Some((unit, bed)) = entry.bed {
                on_line(number, store.assign_bed(id, &Stay { unit, bed, since: now }))?;
            }
        }
        Ok(admitted)
    })
}

fn save(store: &Store, line: &mut Line, now: Timestamp) -> Result<(i64, bool)> {
    let Line { entry: Entry { details, bed }, bare_bed, .. } = line;
    let Some(known) = store.patient_numbered(&details.number)? else {
        if let Some(number) = store.number_but_for_zeros(&details.number)? {
            refuse!(
                "The hub knows the hospital number {number}, and this is {}. Spreadsheets drop leading zeros: format the column as text.",
                details.number
            );
        }
        if let Some(born) = details.born
            && let Some(number) = store.number_of_namesake(&details.name, born)?
        {
            refuse!(
                "{} with this date of birth has the hospital number {number}, and this is {}. Correct it, or add them by hand if they are another person.",
                details.name,
                details.number
            );
        }
        return Ok((store.save_patient(None, details)?, true));
    };
    let had = known.details;
    let is_other_birth = had.born.zip(details.born).is_some_and(|(had, given)| had != given);
    if letters(&had.name) != letters(&details.name) || is_other_birth {
        refuse!(
            "The hub has the hospital number {} for {}, with another name or date of birth. Correct whichever is wrong.",
            had.number,
            had.name
        );
    }
    details.born = details.born.or(had.born);
    details.height_m = details.height_m.or(had.height_m);
    if details.ward.is_empty() {
        details.ward.clone_from(&had.ward);
    }
    store.save_patient(Some(known.id), details)?;
    store.readmit_patient(known.id, now)?;
    let differs = |had: &str, given: &str| {
        !had.is_empty() && !given.is_empty() && !had.eq_ignore_ascii_case(given)
    };
    let has_moved = |stay: Stay| match bed {
        Some(bed) => (stay.unit, stay.bed) != *bed,
        None => differs(&had.ward, &details.ward) || differs(&stay.bed, bare_bed),
    };
    if known.stay.is_some_and(has_moved) {
        store.leave_bed(known.id, now)?;
    }
    Ok((known.id, false))
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    const TODAY: Date = date(2027, 1, 4);
    const CLEAN: &str = "Hospital number,Name,Date of birth,Height,Ward\n\
        00417,\"O'Neill, Zoë\",1950-04-03,168,Elm\nH2,Li Wu,1941-11-23,,\n";

    fn details(file: &str, order: DateOrder) -> Result<Vec<Details>> {
        Ok(read(file.as_bytes(), order, TODAY)?
            .into_iter()
            .map(|line| line.entry.details)
            .collect())
    }

    #[test]
    fn a_list_reads_the_same_however_a_spreadsheet_saved_it() {
        let expected = details(CLEAN, DateOrder::Unknown).unwrap();
        let first = Details {
            number: "00417".into(),
            name: "O'Neill, Zoë".into(),
            born: Some(date(1950, 4, 3)),
            height_m: Some(1.68),
            ward: "Elm".into(),
        };
        assert_eq!((&expected[0], expected[1].born), (&first, Some(date(1941, 11, 23))));
        for file in [
            "\u{feff}sep=;\r\nElm ward;;\r\n\r\nMRN;Patient name;DOB;Height (m);Ward;Bed\r\n\
             00417;O'Neill, Zoë;03.04.1950;1,68;Elm;4\r\n;;;;\r\nH2; Li\u{a0}Wu ;23.11.1941\r\n",
            "ward\tborn\tSurname\tFirst name\tHospital No.\theight_cm\r\
             Elm\t4/3/1950 0:00\tZoë\tO'Neill,\t00417\t168 cm\r\t11/23/1941 12:00:00 AM\tWu\tLi\tH2\t\r",
            &CLEAN
                .replace("00417", "=\"00417\"")
                .replace("H2,Li Wu", "\u{202a}'Ｈ２, \"Li Wu\"")
                .replace("ë", "e\u{308}")
                .replace("Date of birth", "DOB (yyyy-mm-dd)"),
            "MRN,Name,Surname,Born,Height,Ward\n\
             00417,\"O'Neill,\",Zoë,1950-04-03T00:00:00Z,168,Elm\nH2,Li Wu,Wu,1941-11-23",
            &CLEAN
                .replace("1950-04-03", "3-Apr-1950")
                .replace("1941-11-23", "\"November 23, 1941\""),
        ] {
            assert_eq!(details(file, DateOrder::Unknown).unwrap(), expected, "{file}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_its_line() {
        for (from, to, expected) in [
            ("1950-04-03", "03/04/1950", "Line 2: The date 03/04/1950 can be read in two ways"),
            ("1950-04-03", "23/04/50", "all four digits"),
            ("1950-04-03", "03 04 1950", "two ways"),
            ("1950-04-03", "03041950", "no date of birth"),
            ("1950-04-03", "18356", "no date of birth"),
            ("1950-04-03", "2050-04-03", "no date of birth"),
            ("168", "66", "no height"),
            ("Height", "Height (in)", "must be in centimetres"),
            ("00417", "4.17E+11", "Format its column as text"),
            ("00417", "417.0", "Format its column as text"),
            ("00417", "\"1,204,417\"", "Format its column as text"),
            ("H2,Li Wu", "Total,2", "no hospital number"),
            ("Li Wu", "#REF!", "a spreadsheet's error"),
            ("Li Wu", "\"Li Wu", "line 3 opens a quotation mark"),
            ("168,Elm", "1,68", "no height"),
            ("1950-04-03,168", "2015-04-03,58", "no height"),
            ("1950-04-03", "1950-04-02T23:00:00Z", "no date of birth"),
            ("1950-04-03", "1950-04-02T12:00:00Z", "no date of birth"),
            ("Date of birth", "Patient DOB", "must be headed “Date of birth”"),
            ("Height", "Body height", "headed “Height”"),
            ("H2", "\n\n00417", "Line 5: The hospital number 00417 is on line 2 too"),
            ("\"O'Neill, Zoë\"", "O'Neill, Zoë", "more cells"),
            ("Name", "Who", "No line has the headings"),
        ] {
            let error = details(&CLEAN.replace(from, to), DateOrder::Unknown).unwrap_err();
            assert!(error.to_string().contains(expected), "{to}: {error}");
        }
        let told = details(&CLEAN.replace("1950-04-03", "03/04/1950"), DateOrder::MonthFirst);
        assert_eq!(told.unwrap()[0].born, Some(date(1950, 3, 4)));
    }

    #[test]
    fn a_second_import_fills_in_but_never_gives_a_number_to_somebody_else() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let store = Store::create(dir.path())?;
        let import = |file: &str| {
            admit(&store, read(file.as_bytes(), DateOrder::Unknown, TODAY)?, Timestamp::now())
        };
        assert_eq!(import(CLEAN)?, [(1, true), (2, true)]);

        assert_eq!(import("Number,Name,Height\nh2,LI WU,155")?, [(2, false)]);
        let patient = store.patient(2)?.unwrap().details;
        assert_eq!((patient.born, patient.height_m), (Some(date(1941, 11, 23)), Some(1.55)));

        for (line, expected) in [("H2,Ann Other", "another name"), ("417,Zoë", "leading zeros")] {
            let error = import(&format!("Number,Name\nH3,New Person\n{line}")).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
        let spaced = import(&CLEAN.replace("00417", "004 17")).unwrap_err();
        assert!(spaced.to_string().contains("has the hospital number 00417"), "{spaced}");
        assert_eq!(store.current_patients()?.len(), 2);
        import("Number,Name,Ward\nH2,Li Wu,ELM.")?;
        assert_eq!(store.wards()?, ["Elm"]);

        store.take_status(&"elm/bay".parse().unwrap(), true, Timestamp::now())?;
        for (place, keeps_the_bed) in [("elm,,4", true), ("Elm,,5", false), ("Oak,,4", false)] {
            import("Number,Name,Ward,Unit,Bed\nH2,Li Wu,Elm,elm/bay,4")?;
            import(&format!("Number,Name,Ward,Unit,Bed\nH2,Li Wu,{place}"))?;
            assert_eq!(store.patient(2)?.unwrap().stay.is_some(), keeps_the_bed, "{place}");
        }
        Ok(())
    }

    #[test]
    fn fuzzed_lists_give_possible_patients_or_a_refusal_in_words() {
        let with_beds = "MRN;First name;Surname;DOB;Height;Unit;Bed\n\
            7;Ada;Ng;23.04.2021 0:00;1,02;elm/bay;4\n8;Bo;Li;3 Apr 1950;170 cm;;2\n";
        crate::fuzz::run(500, |fuzz| {
            let clean = fuzz.pick(&[CLEAN, with_beds]);
            let all = match details(&fuzz.text(clean), DateOrder::Unknown) {
                Ok(all) => all,
                Err(error) => {
                    assert!(error.is::<Refused>(), "{error}");
                    return false;
                }
            };
            for Details { number, name, born, height_m, .. } in all {
                assert!(!name.is_empty() && !(name + &number).contains(char::is_control));
                assert!(born.is_none_or(|born| (date(1900, 1, 1)..=TODAY).contains(&born)));
                assert!(height_m.is_none_or(|height_m| (0.6..=2.5).contains(&height_m)));
            }
            true
        });
    }
}
