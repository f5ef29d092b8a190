"""What agents touch: commands, the sandbox, process trees and git."""
