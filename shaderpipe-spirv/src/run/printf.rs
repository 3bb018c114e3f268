//! Debug printf's format strings: C's, with `%v4f` for a vector.

use std::fmt::Write as _;

use super::Value;

/// The most that a width or a precision counts for.
const MAX_WIDTH: usize = 256;

#[derive(Default)]
struct Directive {
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

/// An argument, and the width of its scalars in bits.
pub(super) type Argument = (Value, u32);

/// A directive that is malformed or has no argument stays as it is.
pub(super) fn format(mut text: &str, arguments: &[Argument]) -> String {
    let (mut out, mut arguments) = (String::new(), arguments.iter());
    while let Some((before, after)) = text.split_once('%') {
        out.push_str(before);
        text = after.strip_prefix('%').unwrap_or(after);
        let directive = parse(after).filter(|_| !after.starts_with('%'));
        match directive.and_then(|directive| Some((directive, arguments.next()?))) {
            Some(((directive, rest), (value, bits))) => {
                directive.write(value, *bits, &mut out);
                text = rest;
            }
            None => out.push('%'),
        }
    }
    out + text
}

fn parse(text: &str) -> Option<(Directive, &str)> {
    fn number(text: &str) -> (usize, &str) {
        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
        let number = text[..text.len() - rest.len()].parse().unwrap_or(0);
        (MAX_WIDTH.min(number), rest)
    }
    let rest = text.trim_start_matches(['-', '+', ' ', '#', '0']);
    let flags = text[..text.len() - rest.len()].to_owned();
    let (width, rest) = number(rest);
    let (precision, rest) = match rest.strip_prefix('.').map(number) {
        Some((precision, rest)) => (Some(precision), rest),
        None => (None, rest),
    };
    // The argument's type tells its length and its width.
    let rest = rest.strip_prefix('v').map_or(rest, |rest| number(rest).1);
    let mut rest = rest.trim_start_matches(['l', 'h']).chars();
    let conversion = rest.next().filter(|&it| "diuoxXfFeEgGaAp".contains(it))?;
    let rest = match conversion {
        'u' => rest.as_str().strip_prefix('l').unwrap_or(rest.as_str()),
        _ => rest.as_str(),
    };
    let directive = Directive {
        flags,
        width,
        precision,
        conversion,
    };
    Some((directive, rest))
}

impl Directive {
    fn write(&self, value: &Value, bits: u32, out: &mut String) {
        let text = match *value {
            Value::List(ref items) => {
                for (at, item) in items.iter().enumerate() {
                    out.push_str(if at == 0 { "" } else { ", " });
                    self.write(item, bits, out);
                }
                return;
            }
            Value::Bool(value) => self.integer(value.into(), 32),
            Value::Int(value) => self.integer(value, bits),
            _ => value
                .as_f64()
                .map_or_else(|| format!("{value:?}"), |value| self.float(value)),
        };
        let text = match self.conversion.is_ascii_uppercase() && value.as_f64().is_some() {
            true => text.to_ascii_uppercase(),
            false => text,
        };
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None if self.flags.contains('+') => ("+", text.as_str()),
            None if self.flags.contains(' ') => (" ", text.as_str()),
            None => ("", text.as_str()),
        };
        let width = self.width.saturating_sub(sign.len());
        _ = if self.flags.contains('-') {
            write!(out, "{sign}{digits:<width$}")
        } else if self.flags.contains('0') && value.as_f64().is_some_and(f64::is_finite) {
            write!(out, "{sign}{digits:0>width$}")
        } else {
            write!(out, "{:>1$}", format!("{sign}{digits}"), self.width)
        };
    }

    fn integer(&self, value: i128, bits: u32) -> String {
        let (unsigned, digits) = (
            value as u64 & !0 >> (64 - bits),
            self.precision.unwrap_or(0),
        );
        let signed = (unsigned << (64 - bits)) as i64 >> (64 - bits);
        match self.conversion {
            'd' | 'i' => format!("{signed:00$}", digits + usize::from(signed < 0)),
            'u' => format!("{unsigned:0digits$}"),
            'o' => format!("{unsigned:0digits$o}"),
            'x' | 'X' if !self.flags.contains('#') => format!("{unsigned:0digits$x}"),
            'x' | 'X' | 'p' => format!("0x{unsigned:0digits$x}"),
            _ => self.float(value as f64),
        }
    }

    fn float(&self, value: f64) -> String {
        if !value.is_finite() {
            return value.to_string().to_ascii_lowercase();
        }
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let trimmed = |text: String| match text.contains('.') && !self.flags.contains('#') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        };
        match self.conversion.to_ascii_lowercase() {
            'f' => format!("{value:.precision$}"),
            'e' => {
                let (digits, exponent) = scientific(precision);
                format!("{digits}e{exponent:+03}")
            }
            'g' => match (precision.max(1) as i32, scientific(precision.max(1) - 1)) {
                (most, (_, exponent)) if (-4..most).contains(&exponent) => {
                    trimmed(format!("{value:.0$}", (most - 1 - exponent) as usize))
                }
                (_, (digits, exponent)) => format!("{}e{exponent:+03}", trimmed(digits)),
            },
            'a' => {
                let (bits, sign) = (
                    value.to_bits(),
                    if value.is_sign_negative() { "-" } else { "" },
                );
                let (biased, fraction) = ((bits >> 52 & 0x7FF) as i32, bits & !0 >> 12);
                let digits = trimmed(format!("{}.{fraction:013x}", biased.min(1)));
                let exponent = if value == 0.0 {
                    0
                } else {
                    biased.max(1) - 1023
                };
                format!("{sign}0x{digits}p{exponent:+}")
            }
            // A float under an integer's directive is the author's slip, and its value says most.
            _ => value.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_print_as_in_c() {
        let cases: [(&str, Value, &str); 14] = [
            ("%d%%", (-7).into(), "-7%"),
            ("%u", (-1).into(), "4294967295"),
            ("%05d|", (-42).into(), "-0042|"),
            ("%-4x|", 255.into(), "ff  |"),
            ("%#X", 255.into(), "0XFF"),
            ("%f", 0.5.into(), "0.500000"),
            ("%+8.2f", 1.005f32.into(), "   +1.00"),
            ("%e", 1234.5.into(), "1.234500e+03"),
            ("%g", 0.00001.into(), "1e-05"),
            ("%g", 100.0.into(), "100"),
            ("%a", 3.0.into(), "0x1.8p+1"),
            ("(%1.1v2f)", [1.0, 2.25].into(), "(1.0, 2.2)"),
            ("%f", Value::Undefined, "undefined"),
            ("%y %d %d é%", 1.into(), "%y 1 %d é%"),
        ];
        for (text, value, expected) in cases {
            assert_eq!(format(text, &[(value, 32)]), expected, "{text}");
        }
    }
}
