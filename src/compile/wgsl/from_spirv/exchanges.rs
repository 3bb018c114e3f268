//! Makes each compare-and-exchange strong, as SPIR-V's is. WGSL's may fail although the values are equal, and code that
//! looks only at the old value would take that for success.

use crate::compile::tokens::tokens;
use crate::compile::wgsl::text;

pub(super) const NAME: &str = "atomicCompareExchangeWeak";

/// `written` is naga's, so each call is the value of a `let`, and its arguments can be evaluated again. None if one is not.
pub(super) fn retry(written: &str) -> Option<String> {
    let (tokens, mut edits) = (tokens(written), Vec::new());
    for at in (0..tokens.len()).filter(|&at| tokens[at].text == NAME) {
        let keyword = tokens
            .get(at.checked_sub(3)?)
            .filter(|it| it.text == "let")?;
        let [_, expected, last] = text::arguments(&tokens, at + 1).try_into().ok()?;
        let end = tokens.get(last.end + 1).filter(|it| it.text == ";")?;
        let (result, call) = (tokens[at - 2].text, &written[tokens[at].start..end.start]);
        let expected = &written[tokens[expected.start].start..tokens[expected.end].start];
        let again = format!(
            " while !{result}.exchanged && {result}.old_value == ({expected}) {{ {result} = {call}; }}"
        );
        edits.extend([
            (keyword.span(), "var".into()),
            (end.end()..end.end(), again),
        ]);
    }
    Some(text::replace(written, edits))
}
