//! Earlier names and paths, which programs written against a release still use.

impl crate::Repository {
    #[deprecated = "use `worktree_folder`"]
    pub fn yard(&self) -> anyhow::Result<std::path::PathBuf> {
        self.worktree_folder()
    }
}
