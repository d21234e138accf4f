mod clearance;
mod shelf;
mod spread;
