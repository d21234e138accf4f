mod clearance;
mod shelf;
mod spread;
mod versions;
