mod choice;
mod misleads;
mod updates;
