//! Recording: taking checkpoints, saying whose each change is, and opening and closing turns.

mod capture;
mod hooked;
mod touch;
mod turns;
mod watched;

pub use capture::capture;
pub use hooked::{
    ToolEvent, after_tool, before_tool, begin_prompted, close_idle_turns, disown_since_last_step,
    has_prompt, interrupt, join_prompt, set_origin, stop,
};
pub use touch::{Touched, not_protected, touch};
pub use turns::{
    BeginOptions, TurnMark, begin_turn, close, end_earlier_turn, end_turn, no_open_turn, open_turn,
    pin, stand_in_for_lost_findings, step_turn,
};
