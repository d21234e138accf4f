//! `dense.proto`.

message!(Neighbour { commit, cosine });
