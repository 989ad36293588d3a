from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A group of settings. Each default lives in one place, and a misspelt key is an error."""

    # Ids such as `crawl.users = [123]` arrive as numbers but are strings everywhere.
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )
