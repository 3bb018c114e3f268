//! Streams JSON into a buffer. A report of a thousand shaders is written by every build, so no tree is built.
//! serde_json would add a twentieth to each user's first build.

const IS_ESCAPED: &[bool; 256] = &{
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = matches!(byte as u8, 0..0x20 | b'"' | b'\\' | b'<' | b'#' | 0x7f);
        byte += 1;
    }
    table
};

/// JSON text under construction. Commas place themselves.
pub struct Json(Vec<u8>);

impl Json {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.0).expect("only whole characters are written")
    }

    #[inline(always)]
    fn separate(&mut self) {
        if !matches!(self.0.as_slice(), [] | [.., b'{' | b'[' | b':' | b'\n']) {
            self.0.push(b',');
        }
    }

    /// Starts a line for the next value.
    pub fn line(&mut self) -> &mut Self {
        self.separate();
        self.0.push(b'\n');
        self
    }

    /// `name` is one of ours, with nothing to escape.
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.separate();
        self.0.push(b'"');
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
        self
    }

    pub fn open(&mut self, bracket: u8) -> &mut Self {
        self.separate();
        self.0.push(bracket);
        self
    }

    pub fn close(&mut self, bracket: u8) {
        self.0.push(bracket);
    }

    pub fn number(&mut self, number: impl Into<u64>) {
        self.digits(number.into());
    }

    fn digits(&mut self, mut number: u64) {
        self.separate();
        let (mut digits, mut at) = ([0; 20], 20);
        loop {
            at -= 1;
            digits[at] = b'0' + (number % 10) as u8;
            number /= 10;
            if number == 0 {
                break;
            }
        }
        // Most have a digit or two, too few for a call to copy them.
        while at < digits.len() {
            self.0.push(digits[at]);
            at += 1;
        }
    }

    /// Also escapes `<`, `#` and DEL, so that the text is inert inside an HTML script element and in a CI log.
    pub fn text(&mut self, text: &str) {
        self.separate();
        self.0.push(b'"');
        let bytes = text.as_bytes();
        let (mut plain_from, mut at) = (0, 0);
        while at < bytes.len() {
            let byte = bytes[at];
            at += 1;
            if !IS_ESCAPED[byte as usize] {
                continue;
            }
            self.0.extend_from_slice(&bytes[plain_from..at - 1]);
            plain_from = at;
            let digit = |value: u8| b"0123456789abcdef"[value as usize];
            match byte {
                b'"' | b'\\' => self.0.extend_from_slice(&[b'\\', byte]),
                b'\n' => self.0.extend_from_slice(b"\\n"),
                _ => self.0.extend_from_slice(&[
                    b'\\',
                    b'u',
                    b'0',
                    b'0',
                    digit(byte >> 4),
                    digit(byte & 15),
                ]),
            }
        }
        self.0.extend_from_slice(&bytes[plain_from..]);
        self.0.push(b'"');
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.open(b'[');
        for item in items {
            write(self, item);
        }
        self.close(b']');
    }

    /// Writes what is JSON already.
    pub fn raw(&mut self, json: &str) {
        self.separate();
        self.0.extend_from_slice(json.as_bytes());
    }

    pub(crate) fn field(&mut self, name: &str, value: impl Value) -> &mut Self {
        value.write(self.key(name));
        self
    }

    /// A field that is a list of objects.
    pub(crate) fn objects<T>(&mut self, name: &str, items: &[T], fields: impl Fn(&mut Self, &T)) {
        self.key(name).list(items, |json, item| {
            fields(json.open(b'{'), item);
            json.close(b'}');
        });
    }

    pub fn texts(&mut self, texts: &[String]) {
        self.list(texts, |json, text| json.text(text));
    }
}

/// What a field can hold.
pub(crate) trait Value {
    fn write(&self, json: &mut Json);
}

impl Value for &str {
    fn write(&self, json: &mut Json) {
        json.text(self);
    }
}

impl Value for bool {
    fn write(&self, json: &mut Json) {
        json.raw(if *self { "true" } else { "false" });
    }
}

impl Value for u32 {
    fn write(&self, json: &mut Json) {
        json.number(*self);
    }
}

impl Value for u64 {
    fn write(&self, json: &mut Json) {
        json.number(*self);
    }
}

impl<T: Value> Value for Option<T> {
    fn write(&self, json: &mut Json) {
        match self {
            Some(value) => value.write(json),
            None => json.raw("null"),
        }
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn write(&self, json: &mut Json) {
        json.list(self, |json, item| item.write(json));
    }
}
