//! Refuses the settings whose parts are not in the tree yet.
#![allow(missing_docs)]

use crate::error::{Error, ErrorKind, Result};

fn pending<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Internal, "not built yet"))
}

pub mod edit {
    use super::*;
    pub struct Editor;
    #[derive(Clone, Debug)]
    pub struct Remap;
    impl std::str::FromStr for Remap {
        type Err = Error;
        fn from_str(_: &str) -> Result<Self> {
            pending()
        }
    }
    impl Editor {
        pub fn new(_: &[u32]) -> Result<Self> {
            pending()
        }
        pub fn remap_bindings(&mut self, _: &[Remap]) -> Result<()> {
            pending()
        }
        pub fn into_words(self) -> Result<Vec<u32>> {
            pending()
        }
    }
    pub mod wrappers {
        use super::*;
        pub struct Table;
        #[derive(Clone, Debug, Default)]
        pub struct Options {
            pub mode: Mode,
            pub strip_all: bool,
        }
        #[derive(Clone, Debug, Default)]
        pub struct Mode;
        impl std::str::FromStr for Mode {
            type Err = Error;
            fn from_str(_: &str) -> Result<Self> {
                pending()
            }
        }
        pub struct Edited {
            pub words: Vec<u32>,
            pub keep: Vec<u32>,
        }
        impl Table {
            pub fn parse(_: &str) -> Result<Self> {
                pending()
            }
        }
        pub fn edit(_: &[u32], _: &Table, _: &Options) -> Result<Edited> {
            pending()
        }
        pub fn strip_all(_: &[u32]) -> Result<Vec<u32>> {
            pending()
        }
    }
}

pub mod codegen {
    use super::*;
    pub struct Entry<'a> {
        pub source: String,
        pub variant: Vec<(String, String)>,
        pub output: String,
        pub words: &'a [u32],
        pub big_endian: bool,
        pub named: Option<&'a [u32]>,
    }
    pub struct Options {
        pub bytemuck: bool,
        pub folder: String,
    }
    pub fn generate(_: &[Entry], _: &Options) -> Result<String> {
        pending()
    }
}
