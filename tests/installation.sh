#!/usr/bin/env bash
# Installs shaderpipe as a user would, outside the checkout: from what `cargo package` makes, and from a git URL. Each
# time, the plugin must build the example's shaders and set up a new crate. From git, a build script must build them too,
# to the same bytes.
# The plugin's default features are left off: they take minutes to compile, and the workspace's tests cover them.
#
# Usage: tests/installation.sh [package] [git]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# One folder for every build here, so that the dependencies compile once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/installation CARGO_PROFILE_DEV_DEBUG=false
export SHADERPIPE_CACHE_DIR=$work/cache
cd "$work"

# copy_game NAME DEPENDENCY: makes NAME/game, which uses the library that DEPENDENCY names.
copy_game() {
  local game=$work/$1/game
  mkdir -p "$game"
  cp -R "$checkout"/examples/game/{build.rs,shaders,src} "$game"
  sed -e '/\.workspace = true/d' -e '/^\[dev-dependencies\]/,/^$/d' -e "s|path = \"../..\"|$2|" -e 's/^publish = .*/edition = "2024"/' \
    "$checkout/examples/game/Cargo.toml" >"$game/Cargo.toml"
}

# use_plugin NAME: builds the game's shaders with the plugin in NAME/bin, and sets up a new crate.
use_plugin() {
  (
    cd "$work/$1/game"
    PATH=$work/$1/bin:$PATH cargo shaderpipe build --out-dir out --report report.json
    grep -q '"status":"optimized"' report.json
    "$work/$1/bin/cargo-shaderpipe" validate out/sprite.wgsl.spv
  )
  # A new crate gets the library from where the plugin came from.
  cargo new --quiet --vcs none "$work/$1/fresh"
  (
    cd "$work/$1/fresh"
    "$work/$1/bin/cargo-shaderpipe" init
    cargo tree --quiet --edges build --depth 1 >tree.txt
    grep "shaderpipe v.*$1/" tree.txt
  )
}

from_package() {
  # Each package names the ones below it by version alone, and no registry need have that version yet.
  local patches=(--config "patch.crates-io.shaderpipe.path='$checkout'"
    --config "patch.crates-io.shaderpipe-spirv.path='$checkout/shaderpipe-spirv'")
  for name in shaderpipe-spirv shaderpipe cargo-shaderpipe; do
    (cd "$checkout" && cargo package --quiet --no-verify --allow-dirty --exclude-lockfile -p $name "${patches[@]}")
    mkdir -p package/$name
    version=$(cd "$checkout" && cargo pkgid -p $name | sed 's/.*[#@]//')
    tar -xzf "$CARGO_TARGET_DIR/package/$name-$version.crate" -C package/$name --strip-components 1
  done
  # Stands in for the registry, for the plugin and for each crate below this folder.
  mkdir package/.cargo
  echo "patch.crates-io.shaderpipe-spirv.path='$work/package/shaderpipe-spirv'" >package/.cargo/config.toml
  cargo install --quiet --debug --no-default-features --root package --path package/cargo-shaderpipe \
    --config "patch.crates-io.shaderpipe.path='$work/package/shaderpipe'"
  copy_game package "path = \"$work/package/shaderpipe\""
  use_plugin package
}

from_git() {
  # The working tree, committed or not, as a repository of its own.
  mkdir -p git/repository
  (cd "$checkout" && git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf -) | tar -xf - -C git/repository
  git -C git/repository init --quiet
  git -C git/repository add --all
  git -C git/repository -c user.name=test -c user.email=test@localhost commit --quiet --message snapshot
  cargo install --quiet --debug --no-default-features --locked --root git --git "file://$work/git/repository" cargo-shaderpipe
  copy_game git "git = \"file://$work/git/repository\""
  # The version of naga is in the cache's keys, so the game takes the lock, as the plugin did.
  cp "$checkout/Cargo.lock" git/game
  (cd git/game && cargo run --quiet >printed.txt)
  grep -q 'dispatches 157 workgroups' git/game/printed.txt
  use_plugin git
  # A hit on every entry of the build script's shows that the two are one tool with the same settings.
  grep -q '"status":"optimized","cache":"hit"' git/game/report.json
  if grep -q '"cache":"miss"' git/game/report.json; then
    echo "the plugin and the build script do not share their cache entries" >&2
    exit 1
  fi
}

for way in ${*:-package git}; do
  # Cargo would take an earlier run's build for this source's.
  (cd "$checkout" && cargo clean --quiet -p shaderpipe-spirv -p shaderpipe -p cargo-shaderpipe -p example-game)
  rm -rf "$SHADERPIPE_CACHE_DIR"
  "from_$way"
  echo "installation from $way works"
done
