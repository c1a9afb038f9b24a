"""What a change to a built thing affects: native sources, crates, images and requirements."""
