mod choice;
mod misleads;
mod packages;
mod updates;
