"""Result files to tables and a site."""
