"""The steps of the two GitHub Actions, `action.yml` and `publish/action.yml`. They are not a public interface."""
