// Package formats holds what each format looked like when it was released, and the tests that
// this build still opens it. A fixture is never written again: if a test here fails, so does a
// user's store, backup or pack.
//
// The release of format 1 wrote all of these:
//
//   - testdata/1 is a small store of nine calls.
//   - testdata/1-campaign is the log that package campaign left on SQLite with -seed 14 -passes 3:
//     a real server through kills, failed writes, lost replies, throttling and stepped clocks.
//   - testdata/1-rich was made by feeding the gate scripted events and replies, on a clock that moved
//     when told. It has every kind of entry and class of call, every act signed with a password and
//     with a passkey, and every cause of exception, both open and disposed of. It has sends up to each
//     limit on retries, ungated custom calls, sessions outside every workflow, an erasure, a key
//     rotation, a restore and a move. Each session's title says what it is there for.
//
// The last two are laid out alike:
//
//	store/             the SQLite file, gzipped, and its key
//	store.backup       a backup of that store
//	first-key.txt      the public key that the log began with
//	checkpoints/       checkpoints as someone outside would hold them
//	packs/             inspection packs; whole.zip is of the whole log
//	facts.txt          what the release made of the log: classes, exceptions, and what each signature is on
//	lost-checkpoints/  in 1-rich, a checkpoint of entries that its restore lost
//	restore-id.txt     in 1-rich, the id by which that restore is accepted
//
// The keys, the passwords and the access key in two calls' inputs were made up, and guard nothing.
package formats
