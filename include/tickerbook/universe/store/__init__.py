"""The stored evidence, securities, eras and events, which the other folders of `universe` write to."""
